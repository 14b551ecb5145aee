/* The part of <stdio.h> that llspv provides on a device. */
#pragma once
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif

int printf(const char *, ...), puts(const char *), putchar(int);

#ifdef __cplusplus
}
#endif
