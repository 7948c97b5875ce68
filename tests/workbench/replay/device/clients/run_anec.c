/* Runs an ANEC file of two inputs by the steps that libane takes, with 3 and 2 as the first elements, and
 * prints the bits of the first output element. It shares no header with the workbench, so each checks the other. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

struct version { int major, minor, patch; size_t name_len; char *name; size_t date_len; char *date; size_t desc_len; char *desc; };
struct bo_init { uint32_t handle, pad; uint64_t size, offset; };
struct bo_free { uint32_t handle, pad; };
struct submit { uint64_t tsk_size; uint32_t td_count, td_size, handles[33], pad; }; /* the last is the bootstrap's */
struct anec { uint64_t size; uint32_t td_size, td_count; uint64_t tsk_size, krn_size; uint32_t sources, results, pages[32]; };

#define MUST(condition) do { if (!(condition)) { perror(#condition); exit(1); } } while (0)

int main(int count, char **words)
{
    struct anec anec;
    struct version version = {0};
    char name[8] = "";
    uint8_t *maps[33] = {0};
    size_t sizes[33] = {[32] = 0x4000};
    FILE *file = count > 1 ? fopen(words[1], "rb") : NULL;
    MUST(file && fread(&anec, sizeof anec, 1, file) == 1);

    int device = open("/dev/accel/accel0", count > 9 ? O_RDONLY : O_RDWR | O_CLOEXEC); /* flags unknown to the compiler */
    MUST(device >= 0 && ioctl(device, _IOWR('d', 0, struct version), &version) == 0 && version.name_len == 3);
    version.name = name;
    version.date_len = version.desc_len = 0;
    MUST(ioctl(device, _IOWR('d', 0, struct version), &version) == 0 && !strcmp(name, "ane"));

    struct submit submit = {.tsk_size = anec.tsk_size, .td_count = anec.td_count, .td_size = anec.td_size};
    for (int slot = 0; slot < 33; slot++) {
        struct bo_init init = {.size = slot < 32 ? anec.pages[slot] * 0x4000ul : sizes[slot]};
        if (!(sizes[slot] = init.size))
            continue;
        MUST(ioctl(device, _IOWR('d', 0x41, struct bo_init), &init) == 0);
        maps[slot] = mmap(NULL, init.size, PROT_READ | PROT_WRITE, MAP_SHARED, device, (off_t)init.offset);
        MUST(maps[slot] != MAP_FAILED);
        submit.handles[slot] = init.handle;
    }
    MUST(fseek(file, 0x1000, SEEK_SET) == 0 && fread(maps[0], anec.size, 1, file) == 1);
    memcpy(maps[32], maps[0], anec.td_size);
    maps[32][2] = 0x40;
    maps[5][1] = 0x42;
    maps[6][1] = 0x40;
    MUST(ioctl(device, _IOWR('d', 0x43, struct submit), &submit) == 0);
    printf("%02x%02x\n", maps[4][1], maps[4][0]);

    for (int slot = 0; slot < 33; slot++) {
        struct bo_free request = {.handle = submit.handles[slot]};
        MUST(!maps[slot] || (!munmap(maps[slot], sizes[slot]) && !ioctl(device, _IOWR('d', 0x42, struct bo_free), &request)));
    }
    return close(device) | fclose(file);
}
