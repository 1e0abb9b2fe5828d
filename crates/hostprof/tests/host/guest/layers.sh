# shellcheck shell=dash disable=SC2154 # It follows functions.sh.
# The data lies on device-mapper, on md, on a partition and a disk. The log lies on btrfs, on two disks.
printf 'n\np\n1\n\n\nw\n' | fdisk /dev/vdb >/dev/null
MDADM_NO_UDEV=1 mdadm --create /dev/md0 --quiet --run --level=0 --raid-devices=2 /dev/vdb1 /dev/vdc
dmsetup create data --noudevsync --table '0 65536 linear /dev/md0 0'
echo 48 >/sys/block/dm-0/queue/read_ahead_kb
mkfs.ext4 -q -E lazy_itable_init=0 /dev/dm-0
mkfs.btrfs -q --mixed /dev/vdd /dev/vde
mkdir /mnt/data /mnt/log
mount -o noatime /dev/dm-0 /mnt/data
mount -t btrfs -o device=/dev/vde /dev/vdd /mnt/log

echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/database
start_target hold 9 /mnt/data/table.ibd /mnt/log/ib_logfile0
echo 10 >/sys/fs/cgroup/database/pids.max
echo "$target" >/sys/fs/cgroup/database/cgroup.procs
sync
record layers.json --no-bpf --interval 200ms
await_ticks 1
dd if=/dev/dm-0 of=/dev/null bs=4k count=200 iflag=direct
for writes in 300 10; do
  dmsetup create passing --noudevsync --table '0 8192 zero'
  dd if=/dev/zero of=/dev/dm-1 bs=4k count=$writes oflag=direct
  await_ticks 2
  dmsetup remove passing --noudevsync
done
await_ticks 2
stop_recording
stop_target
