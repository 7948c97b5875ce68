/* The program's end of the virtual ANE; workbench/replay/virtual is the other.
 *
 * The open device is a socket to the server, so dup, fork, exec and close treat it as they would the real one,
 * and no table is kept here. Each call brings its own socket for the answer, so threads need no lock. */
#include "preload.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_NAME "/device"
#define CALL_OPEN 0u /* other calls go by their ioctl request */
#define CALL_MMAP 1u
#define IOCTL_WRITES 0x40000000u
#define IOCTL_READS 0x80000000u
#define MAX_ARGUMENT 256

/* A call, with its number in `code`; or an answer, with an errno there. */
struct message {
    uint32_t code, pad;
    union {
        unsigned char bytes[MAX_ARGUMENT];
        struct {
            uint64_t offset, length;
        } map;
        struct {
            int32_t major, minor, patch;
            char name[16], date[16], description[128];
        } version;
    };
};

union one_file {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

static char folder[sizeof(((struct sockaddr_un *)0)->sun_path) - sizeof SOCKET_NAME];

/* Another library's constructor may open the device before ours has run, so callers start it too. */
void virtual_start(void)
{
    const char *named = folder[0] ? NULL : getenv("ANEWB_VIRTUAL");
    if (named)
        snprintf(folder, sizeof folder, "%s", named);
}

static bool is_under(const char *path, const char *prefix)
{
    size_t length = strlen(prefix);
    return !strncmp(path, prefix, length) && (path[length] == '/' || !path[length]);
}

bool virtual_is_node(const char *path)
{
    if (!path || strcmp(path, "/dev/accel/accel0"))
        return false;
    virtual_start();
    return folder[0];
}

/* `path`, or its stand-in in the device's folder if it is one by which programs find the driver. */
const char *virtual_path(const char *path, char moved[PATH_MAX])
{
    static const char platform[] = "/sys/bus/platform/devices";
    if (!path || !folder[0])
        return path;
    bool ours = is_under(path, "/dev/accel") || is_under(path, "/sys/class/accel") ||
                is_under(path, "/sys/module/ane");
    if (is_under(path, platform)) { /* the machine's other devices live here too: hidden only on request */
        int error = errno;
        snprintf(moved, PATH_MAX, "%s%s", folder, platform);
        ours = syscall(SYS_faccessat, AT_FDCWD, moved, F_OK) == 0;
        errno = error;
    }
    return ours && snprintf(moved, PATH_MAX, "%s%s", folder, path) < PATH_MAX ? moved : path;
}

static struct sockaddr_un server_address(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s" SOCKET_NAME, folder);
    return address;
}

bool virtual_is_device(int file)
{
    struct sockaddr_un peer = {0};
    socklen_t size = sizeof peer - 1;
    int error = errno;
    bool connected = folder[0] && getpeername(file, (struct sockaddr *)&peer, &size) == 0;
    errno = error;
    return connected && peer.sun_family == AF_UNIX && !strcmp(peer.sun_path, server_address().sun_path);
}

/* Sends `message` and puts the answer in its place. `memory`, if given, gets the file that came with it. */
static int call(int device, struct message *message, int *memory)
{
    int pair[2];
    ssize_t count;
    union one_file control = {0};
    struct iovec data = {message, sizeof *message};
    struct msghdr packet = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;
    control.header.cmsg_len = CMSG_LEN(sizeof(int));
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), &pair[1], sizeof(int));
    do
        count = sendmsg(device, &packet, MSG_NOSIGNAL);
    while (count < 0 && errno == EINTR);
    close(pair[1]);
    do
        count = recvmsg(pair[0], &packet, MSG_CMSG_CLOEXEC);
    while (count < 0 && errno == EINTR);
    close(pair[0]);
    if (count != sizeof *message || message->code) {
        errno = count == sizeof *message ? (int)message->code : ENODEV;
        return -1;
    }
    if (memory && packet.msg_controllen >= CMSG_LEN(sizeof(int)))
        memcpy(memory, CMSG_DATA(&control.header), sizeof(int));
    return 0;
}

int virtual_open(int flags)
{
    struct sockaddr_un address = server_address();
    struct message message = {.code = CALL_OPEN};
    int device = socket(AF_UNIX, SOCK_SEQPACKET | (flags & O_CLOEXEC ? SOCK_CLOEXEC : 0), 0);
    if (device < 0)
        return -1;
    bool connected = connect(device, (struct sockaddr *)&address, sizeof address) == 0;
    if (connected && call(device, &message, NULL) == 0)
        return device;
    int error = connected ? errno : ENODEV;
    close(device);
    errno = error;
    return -1;
}

static void copy_text(struct ane_text *to, const char *text)
{
    size_t length = strlen(text);
    if (to->text)
        memcpy(to->text, text, length < to->length ? length : to->length);
    to->length = length;
}

/* As in the DRM core, an argument that is shorter than the driver's is read as if zeros followed it. */
int virtual_ioctl(int file, uint32_t request, void *argument)
{
    struct message message = {.code = request};
    size_t size = ANE_IOCTL_SIZE(request) < MAX_ARGUMENT ? ANE_IOCTL_SIZE(request) : MAX_ARGUMENT;
    if (size && !argument) {
        errno = EFAULT;
        return -1;
    }
    if (size && request & IOCTL_WRITES)
        memcpy(message.bytes, argument, size);
    if (call(file, &message, NULL) < 0)
        return -1;
    if (request == ANE_IOCTL_VERSION) {
        struct ane_version *version = argument;
        version->major = message.version.major;
        version->minor = message.version.minor;
        version->patch = message.version.patch;
        copy_text(&version->name, message.version.name);
        copy_text(&version->date, message.version.date);
        copy_text(&version->description, message.version.description);
    } else if (size && request & IOCTL_READS) {
        memcpy(argument, message.bytes, size);
    }
    return 0;
}

/* A buffer is a memory file of its own, so a mapping outlives the device as it does in the kernel. */
void *virtual_mmap(void *address, size_t length, int protection, int flags, int file, off_t offset)
{
    struct message message = {.code = CALL_MMAP, .map = {(uint64_t)offset, length}};
    int memory = -1;
    if (call(file, &message, &memory) < 0)
        return MAP_FAILED;
    void *map = next_mmap(address, length, protection, flags, memory, 0);
    int error = errno;
    close(memory);
    errno = error;
    return map;
}
