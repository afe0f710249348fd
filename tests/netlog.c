/* Preloaded, this writes each name look-up and each IP connection to $NETLOG, and refuses it. Native code is seen too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

static void note(const char *what) {
    FILE *log = fopen(getenv("NETLOG"), "a");
    fprintf(log, "%s\n", what);
    fclose(log);
}

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
    note(host ? host : "look-up");
    return EAI_FAIL;
}

int connect(int fd, const struct sockaddr *address, socklen_t length) {
    if (address->sa_family != AF_INET && address->sa_family != AF_INET6)
        return ((int (*)(int, const struct sockaddr *, socklen_t))dlsym(RTLD_NEXT, "connect"))(fd, address, length);
    note("connect");
    errno = ENETUNREACH;
    return -1;
}
