# shellcheck shell=dash disable=SC2154 # It follows functions.sh.
# With no PMU hostprof leaves these programs out, so they go before the verifier by themselves.
mount -t bpf bpf /sys/fs/bpf
bpftool prog loadall /files/counters.*.o /sys/fs/bpf/counters

rmmod null_blk
insmod /modules/*null_blk* memory_backed=1 irqmode=2 completion_nsec=20000000 gb=1
mkfs.ext4 -q -O ^has_journal -E nodiscard /dev/nullb0 32M
mount -o nobh /dev/nullb0 /mnt
nproc >cpus
last=$(($(nproc) - 1))
cpu=/sys/devices/system/cpu/cpu$last/online

start_target waits /mnt/table.ibd
record waits.json --interval 500ms
bpftool map show name rows >rows
echo 0 >$cpu
await_ticks 1
echo 1 >$cpu
await_ticks 2
taskset -cp $last "$target"
step_target
echo 500000 >/proc/sys/vm/dirty_bytes
dd if=/dev/zero of=/mnt/dirty bs=64k count=32
await_function spin
stop_recording
stop_target
