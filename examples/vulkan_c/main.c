/* Runs the two kernels of kernels.cl. The generated header comes first, since it declares the layout's types. */
#include "kernels.spv.h"

#include "launch.h"

int main(void) {
    struct program program;
    open_program(&program, kernels_spv, sizeof kernels_spv, &kernels_spv_layout);

    /* 1,000 work-items are three groups of 256 and one of 232. */
    int32_t sums[4] = {0}, values[1000], bias = 5;
    for (int i = 0; i < 1000; i++)
        values[i] = i;
    struct argument numbers[] = {
        {.data = sums, .size = sizeof sums},
        {.data = values, .size = sizeof values},
        {.data = NULL},
        {.data = &bias, .size = sizeof bias},
        {.size = 256 * sizeof(int32_t)},
    };
    launch(&program, "sum_groups", numbers, 5, (struct range){.dimensions = 1, .global = {1000}, .local = {256}});
    printf("%d %d %d %d\n", sums[0], sums[1], sums[2], sums[3]);

    float large[2][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}}, small[2] = {0};
    struct argument images[] = {
        {.data = small, .size = sizeof small, .format = VK_FORMAT_R32_SFLOAT, .extent = {2, 1, 1}},
        {.data = large, .size = sizeof large, .format = VK_FORMAT_R32_SFLOAT, .extent = {4, 2, 1}},
        {.sampler = ADDRESS_CLAMP_TO_EDGE | FILTER_LINEAR},
    };
    launch(&program, "halve", images, 3, (struct range){.dimensions = 2, .global = {2, 1}, .local = {8, 8}});
    printf("%g %g\n", small[0], small[1]);

    close_program(&program);
    return 0;
}
