/* Convolution of an NHWC input with an HWIO weight. */
#include <stddef.h>

typedef struct {
    ptrdiff_t input, output, kernel, stride, dilation, before;
} axis;

void conv2d(const float *x, const float *w, const float *bias, float *restrict y, ptrdiff_t batch,
            ptrdiff_t groups, ptrdiff_t inputs, ptrdiff_t outputs, const axis *rows,
            const axis *columns) { /* `inputs` and `outputs` count the channels of one group */
    const ptrdiff_t width = groups * outputs;
    for (ptrdiff_t n = 0; n < batch; n++)
        for (ptrdiff_t r = 0; r < rows->output; r++)
            for (ptrdiff_t c = 0; c < columns->output; c++, y += width) {
                for (ptrdiff_t o = 0; o < width; o++) y[o] = bias ? bias[o] : 0;
                for (ptrdiff_t i = 0; i < rows->kernel; i++)
                    for (ptrdiff_t j = 0; j < columns->kernel; j++) {
                        ptrdiff_t h = r * rows->stride + i * rows->dilation - rows->before;
                        ptrdiff_t v = c * columns->stride + j * columns->dilation - columns->before;
                        if (h < 0 || h >= rows->input || v < 0 || v >= columns->input) continue;
                        const float *cell = x + ((n * rows->input + h) * columns->input + v) * groups * inputs;
                        const float *tap = w + (i * columns->kernel + j) * inputs * width;
                        for (ptrdiff_t g = 0; g < groups; g++)
                            for (ptrdiff_t k = 0; k < inputs; k++)
                                for (ptrdiff_t o = g * outputs; o < (g + 1) * outputs; o++)
                                    y[o] += cell[g * inputs + k] * tap[k * width + o];
                    }
            }
}
