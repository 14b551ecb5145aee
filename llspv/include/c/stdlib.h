/* The part of <stdlib.h> that llspv provides on a device. */
#pragma once
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif

__attribute__((noreturn)) void abort(void);
int abs(int);
long labs(long);
long long llabs(long long);

#ifdef __cplusplus
}
#endif
