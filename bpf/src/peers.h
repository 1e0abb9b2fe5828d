// SPDX-License-Identifier: MIT OR Apache-2.0 OR GPL-2.0-only
// Who is at the other end of a server's socket: a process of this host, or an address.
#pragma once
#include "state.h"

enum { AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10, S_IFSOCK = 0140000 };
enum { TCP_ESTABLISHED = 1, TCP_SYN_SENT = 2, TCP_SYN_RECV = 3, CONNECTORS = 16384 };

struct in6_addr {
    u8 bytes[16];
};
struct sock_common {
    u32 skc_daddr, skc_rcv_saddr;
    u16 skc_dport, skc_num, skc_family;
    u8 skc_state;
    struct in6_addr skc_v6_daddr;
} KERNEL;
struct sock {
    struct sock_common __sk_common;
    struct pid *sk_peer_pid;
} KERNEL;
struct socket {
    struct sock *sk;
} KERNEL;

struct Connector {
    u32 pid;
    u8 program[16];
};

// The process that made each TCP connection from this host, by its address and the two ports.
MAP(connectors, BPF_MAP_TYPE_LRU_HASH, u64, struct Connector, CONNECTORS, 0);

// The IPv4 fields also hold a mapped address, and the same constant at both ends of an IPv6 connection.
static __always_inline u64 connection_key(struct sock *end, bool is_clients_end) {
    u64 own_port = BPF_CORE_READ(end, __sk_common.skc_num);
    u64 other_port = __builtin_bswap16(BPF_CORE_READ(end, __sk_common.skc_dport));
    if (is_clients_end)
        return (u64)BPF_CORE_READ(end, __sk_common.skc_rcv_saddr) << 32 | own_port << 16 | other_port;
    return (u64)BPF_CORE_READ(end, __sk_common.skc_daddr) << 32 | other_port << 16 | own_port;
}

static __always_inline struct Connector connector_of(struct task_struct *task) {
    struct Control *settings = element(&control, 0);
    struct Connector connector = {.pid = settings ? pid_at_level(task, settings->pid_level) : 0};
    BPF_CORE_READ_STR_INTO(&connector.program, task, group_leader, comm);
    return connector;
}

static __always_inline void remember_connector(struct sock *end, struct task_struct *task) {
    u64 key = connection_key(end, true);
    struct Connector connector = connector_of(task);
    bpf_map_update_elem(&connectors, &key, &connector, BPF_ANY);
}

// Null unless the file is a socket with a connection.
static __always_inline struct sock *connection_of(struct file *file) {
    if ((BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) != S_IFSOCK)
        return 0;
    struct socket *socket = BPF_CORE_READ(file, private_data);
    struct sock *end = BPF_CORE_READ(socket, sk);
    return BPF_CORE_READ(end, __sk_common.skc_dport) || BPF_CORE_READ(end, sk_peer_pid) ? end : 0;
}

static __always_inline bool is_unix(struct sock *end) {
    return BPF_CORE_READ(end, __sk_common.skc_family) == AF_UNIX;
}

// Leaves `peer` as it is if the file is no connection: a session releases its locks after closing it.
__noinline int describe_peer(u64 file_address, struct Peer *peer) {
    struct file *file = (void *)file_address;
    u64 inode = BPF_CORE_READ(file, f_inode, i_ino);
    struct sock *end = peer && inode != peer->socket ? connection_of(file) : 0;
    if (!peer || !end)
        return 0;
    *peer = (struct Peer){.socket = inode, .is_tcp = !is_unix(end)};
    struct Connector connector = {};
    if (peer->is_tcp) {
        u64 key = connection_key(end, false);
        struct Connector *known = bpf_map_lookup_elem(&connectors, &key);
        if (known)
            connector = *known;
        if (bpf_core_field_exists(end->__sk_common.skc_v6_daddr) &&
            BPF_CORE_READ(end, __sk_common.skc_family) == AF_INET6) {
            bpf_core_read(peer->address, sizeof peer->address, &end->__sk_common.skc_v6_daddr);
        } else {
            peer->address[10] = peer->address[11] = 0xff;
            bpf_core_read(&peer->address[12], sizeof(u32), &end->__sk_common.skc_daddr);
        }
    } else {
        void *link = BPF_CORE_READ(end, sk_peer_pid, tasks[0].first);
        if (link)
            connector = connector_of(link - bpf_core_field_offset(struct task_struct, pid_links));
    }
    peer->pid = connector.pid;
    __builtin_memcpy(peer->program, connector.program, sizeof peer->program);
    return 0;
}

// Within one host the whole handshake takes place inside the client's connect().
SEC("raw_tp")
int on_connection_state(u64 *arguments) {
    if ((u32)arguments[1] == TCP_SYN_SENT && (u32)arguments[2] == TCP_ESTABLISHED)
        remember_connector((void *)arguments[0], bpf_get_current_task_btf());
    // Whose socket it will be is not known until it is accepted.
    if ((u32)arguments[1] == TCP_SYN_RECV && (u32)arguments[2] == TCP_ESTABLISHED)
        ring_alarm(ALARM_NEWCOMER);
    return 0;
}
