// The accessors of three made-up servers, whose fields lie where no real server has them. Each prints
// the offsets that must be found, as the compiler knows them.
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define OPAQUE __attribute__((noinline, weak))
#define FROM_THREAD_POINTER(variable) ((char *)&(variable) - (char *)__builtin_thread_pointer())

OPAQUE int elsewhere(void *pointer, int number) {
    return printf("%p %d\n", pointer, number);
}

#if defined(MARIADB)
struct vio {
    char before[24];
    int fd;
    int (*is_connected)(struct vio *);
};
struct block {
    struct block *next;
    size_t left, size, more;
};
struct root {
    struct block *free, *used, *other, *pre_alloc;
};
struct thd {
    char before[72];
    struct root *mem_root;
    char between[40000];
    char *query;
    size_t length;
    int killed;
    struct vio *vio;
};
__thread char neighbour[100] __attribute__((aligned(64)));
__thread struct thd *current;

struct thd *_current_thd(void) {
    return current;
}
#ifdef OBSCURE
char **thd_query_string(struct thd *thd) {
    return thd->killed ? &thd->query : (char **)&thd->vio;
}
#else
char **thd_query_string(struct thd *thd) {
    return &thd->query;
}
#endif
int thd_is_connected(struct thd *thd) {
    return thd->killed || (thd->vio && thd->vio->is_connected(thd->vio));
}
int vio_fd(struct vio *vio) {
    return vio->fd;
}
int thd_alloc(struct thd *thd, int size) {
    return elsewhere(thd->mem_root, size);
}
void reset_root_defaults(struct root *root, int size) {
    if (!elsewhere(root, size))
        root->pre_alloc = NULL;
}
void free_root(struct root *root) {
    for (struct block *block = root->used; block; block = block->next)
        elsewhere(block, 0);
    root->free = root->pre_alloc;
    if (root->pre_alloc)
        root->pre_alloc->left = root->pre_alloc->size - sizeof(struct block);
}

int main(void) {
    long thd = FROM_THREAD_POINTER(current);
    printf("[%ld, %zu]\n", thd, offsetof(struct thd, query));
    printf("[%ld, %zu, %zu, %zu]\n", thd, offsetof(struct thd, mem_root), offsetof(struct root, pre_alloc),
           sizeof(struct block));
    printf("[%ld, %zu, %zu]\n", thd, offsetof(struct thd, vio), offsetof(struct vio, fd));
}

#elif defined(POSTGRES)
struct entry {
    int before, count;
    char between[300];
    int state;
    char *text;
    long query_id;
};
struct port {
    long before;
    int sock;
};
struct entry *MyBEEntry;
struct port *MyProcPort;
int tracks, critical;

void pgstat_report_activity(int state, const char *text) {
    volatile struct entry *entry = MyBEEntry;
    if (!entry)
        return;
    critical++;
    entry->count++;
    if (tracks) {
        elsewhere(NULL, 0);
        entry->state = state;
        if (state == 11)
            entry->query_id = 0;
        strcpy(entry->text, text);
    } else {
        entry->state = 15;
        entry->text[0] = '\0';
    }
    entry->count++;
    critical--;
}
int secure_raw_write(struct port *port, void *bytes) {
    return elsewhere(bytes, port->sock);
}

int main(void) {
    printf("[MyBEEntry, %zu]\n", offsetof(struct entry, text));
    printf("[MyBEEntry, %zu]\n", offsetof(struct entry, count));
    printf("[MyBEEntry, %zu] 11\n", offsetof(struct entry, state));
    printf("[MyProcPort, %zu]\n", offsetof(struct port, sock));
}

#elif defined(REDIS)
struct command {
    char before[56];
    const char *name;
};
struct connection {
    long before[5];
    int fd;
};
struct client {
    int flags;
    struct connection *connection;
    char between[1000];
    struct command *command;
};
struct context {
    long before;
    struct client *client;
};
long server;
__thread struct client *current;

OPAQUE int processCommand(struct client *client) {
    return elsewhere(current, client->flags);
}
int processCommandAndResetClient(struct client *client) {
    struct client *outer = current;
    current = client;
    int result = processCommand(client);
    current = outer;
    return result;
}
const char *VM_GetCurrentCommandName(struct context *context) {
    return context && context->client && context->client->command ? context->client->command->name : NULL;
}
void protectClient(struct client *client) {
    client->flags |= 4;
    if (client->connection)
        elsewhere(client->connection, 0);
}
int connBlock(struct connection *connection) {
    return connection->fd < 0 ? -1 : elsewhere(NULL, connection->fd);
}

int main(void) {
    long client = FROM_THREAD_POINTER(current);
    printf("[%ld, %zu, %zu]\n", client, offsetof(struct client, command), offsetof(struct command, name));
    printf("[%ld, %zu, %zu]\n", client, offsetof(struct client, connection), offsetof(struct connection, fd));
}

#else
int main(void) {
}
#endif
