// SPDX-License-Identifier: GPL-2.0
/* Other people's C, for comparing coverage with gcov's: stb writes a PNG, and reads it back. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_NO_STDIO
#define STBI_WRITE_NO_STDIO
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#define SIDE	16

int main(void)
{
	unsigned char pixels[3 * SIDE * SIDE], *png, *copy;
	int size, width, height, channels;

	for (size_t i = 0; i < sizeof(pixels); i++)
		pixels[i] = i * i / 64;
	png = stbi_write_png_to_mem(pixels, 0, SIDE, SIDE, 3, &size);
	copy = stbi_load_from_memory(png, size, &width, &height, &channels, 3);
	return !copy || memcmp(copy, pixels, sizeof(pixels));
}
