/* The user interface of the Linux ANE drivers (eiln/ane and joshuaswarren/omarchy-ane).
 * It is spelled out here so that a target needs no kernel headers. */
#ifndef ANE_ABI_H
#define ANE_ABI_H

#include <stdint.h>

#if __SIZEOF_POINTER__ != 8 || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the ANE drivers' interface is 64-bit and little-endian"
#endif

#define ANE_DRIVER_NAME "ane"
#define ANE_NEWEST_SUBMIT_ABI 1 /* later ones take no task descriptors */
#define ANE_SLOTS 32
#define ANE_PAGE 0x4000u

#define ANE_IOCTL_VERSION 0xc0406400u
#define ANE_IOCTL_BO_INIT 0xc0186441u
#define ANE_IOCTL_BO_FREE 0xc0086442u
#define ANE_IOCTL_SUBMIT 0xc0986443u
#define ANE_IOCTL_PROG_LOAD 0xc0206444u /* ABI 2 */

/* The kernel copies at most `length` bytes, adds no NUL, and sets `length` to the whole text's. */
struct ane_text {
    uint64_t length;
    char *text;
};

struct ane_version {
    int32_t major, minor, patch, pad;
    struct ane_text name, date, description;
};

struct ane_bo_init {
    uint32_t handle, pad;
    uint64_t size, offset;
};

struct ane_bo_free {
    uint32_t handle, pad;
};

struct ane_submit {
    uint64_t tsk_size; /* the whole chain */
    uint32_t td_count;
    uint32_t td_size; /* the first task */
    uint32_t handles[ANE_SLOTS];
    uint32_t btsp_handle, pad;
};

#define ANE_IOCTL_SIZE(request) ((request) >> 16 & 0x3fff)
_Static_assert(sizeof(struct ane_version) == ANE_IOCTL_SIZE(ANE_IOCTL_VERSION), "VERSION");
_Static_assert(sizeof(struct ane_bo_init) == ANE_IOCTL_SIZE(ANE_IOCTL_BO_INIT), "BO_INIT");
_Static_assert(sizeof(struct ane_bo_free) == ANE_IOCTL_SIZE(ANE_IOCTL_BO_FREE), "BO_FREE");
_Static_assert(sizeof(struct ane_submit) == ANE_IOCTL_SIZE(ANE_IOCTL_SUBMIT), "SUBMIT");

static inline uint64_t ane_whole_pages(uint64_t size)
{
    return (size + ANE_PAGE - 1) / ANE_PAGE * ANE_PAGE;
}

#endif
