// SPDX-License-Identifier: GPL-2.0
// Throws through destructors, through the standard library, and again from a handler.
#include <chrono>
#include <stdexcept>
#include <thread>
#include <vector>

[[gnu::noipa]] static void read_clock()
{
	asm volatile("" : : "r"(std::chrono::steady_clock::now().time_since_epoch().count()));
}

struct guard {
	~guard() { read_clock(); }
};

[[gnu::noipa]] static int look_up(size_t index)
{
	const std::vector<int> values(2);

	return values.at(index);
}

[[gnu::noipa]] static int guarded(size_t index)
{
	const guard on_exit;

	return look_up(index);
}

[[gnu::noipa]] static int unguarded(size_t index, int depth)
{
	int value = depth ? unguarded(index, depth - 1) : guarded(index);

	read_clock();
	return value;
}

[[gnu::noipa]] static int translate(size_t index)
{
	try {
		return unguarded(index, 2);
	} catch (const std::out_of_range &) {
		if (index % 2)
			throw;
		throw std::runtime_error("no such value");
	}
}

[[gnu::noipa]] static int wait_for_disk(size_t index)
{
	std::this_thread::sleep_for(std::chrono::milliseconds(300));
	return index;
}

// Both calls are tail calls, so this function has no return of its own.
[[gnu::noipa]] static int request(size_t index, bool is_slow)
{
	return is_slow ? wait_for_disk(index) : translate(index);
}

// With an argument, the second request is slow.
int main(int argc, char **)
{
	int caught = 0;

	for (size_t index = 0; index < 6; index++) {
		try {
			request(index, argc > 1 && index == 1);
		} catch (const std::exception &) {
			caught++;
		}
		read_clock();
	}
	return caught != 4;
}
