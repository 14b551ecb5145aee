#include "llspv_gpu.h"
