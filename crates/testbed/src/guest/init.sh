#!/bin/busybox sh
# shellcheck shell=dash
/bin/busybox mkdir -p /proc /sys /dev /tmp /run /mnt /files /busybox
/bin/busybox --install -s /busybox
export PATH=/bin:/busybox HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
for module in /modules/*; do insmod "$module"; done

if [ -e /script.service ]; then
  for last in /dev/vd?; do :; done
  mount -t ext4 "$last" /mnt
  cp -r /files /script /run.sh /mnt
  cp /script.service /mnt/etc/systemd/system
  exec switch_root /mnt /lib/systemd/systemd --unit=script.service
fi
mount -t cgroup2 cgroup /sys/fs/cgroup
chmod 1777 /tmp
ip link set lo up
sh /run.sh
poweroff -f
