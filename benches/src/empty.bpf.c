// What the kernel charges for calling any program at these two tracepoints.
#define SEC(name) __attribute__((section(name), used))

SEC("tp_btf/sched_switch") int sched_switch(void *context) {
    return 0;
}

SEC("tp_btf/sched_waking") int sched_waking(void *context) {
    return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
