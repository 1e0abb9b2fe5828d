# shellcheck shell=dash disable=SC2154 # It follows functions.sh.
# With no PMU hostprof leaves these programs out, so they go before the verifier by themselves.
mount -t bpf bpf /sys/fs/bpf
bpftool prog loadall /files/counters.x86_64.o /sys/fs/bpf/counters

rmmod null_blk
insmod /modules/*null_blk* memory_backed=1 irqmode=2 completion_nsec=20000000 gb=1
mkfs.ext4 -q -O ^has_journal -E nodiscard /dev/nullb0 32M
mount -o nobh /dev/nullb0 /mnt
cpu=/sys/devices/system/cpu/cpu1/online

start_target waits /mnt/table.ibd
record waits.json --interval 500ms
echo 0 >$cpu
await_ticks 1
echo 1 >$cpu
taskset -p 1 "$target"
step_target
echo 500000 >/proc/sys/vm/dirty_bytes
dd if=/dev/zero of=/mnt/dirty bs=64k count=32
await_function spin
stop_recording
stop_target
