// SPDX-License-Identifier: GPL-2.0
// Usage: weaver boost|c++20|longjmp|scheduler
// Two coroutines that share their inner functions but not their callers. It prints how often
// mark() was called.
#include <boost/context/fiber.hpp>
#include <coroutine>
#include <csetjmp>
#include <cstdio>
#include <string_view>
#include <ucontext.h>

#define NAMED extern "C" __attribute__((noipa))

using boost::context::fiber;

static int marks;
static void (*give_way)();

NAMED void mark() { marks++; }

NAMED void work()
{
	for (int i = 0; i < 10; i++) {
		give_way();
		mark();
	}
}

NAMED void left() { work(); mark(); }
NAMED void right() { work(); mark(); }

static fiber *home;

NAMED void leave_fiber()
{
	fiber *own = home;

	*own = std::move(*own).resume();
	home = own;
}

static fiber make_fiber(void (*body)())
{
	return fiber([body](fiber &&from) {
		home = &from;
		body();
		return std::move(from);
	});
}

// The third fiber is destroyed while it waits, which throws an exception on its stack.
NAMED void run_fibers()
{
	fiber a = make_fiber(left), b = make_fiber(right), unfinished = make_fiber(left);

	give_way = leave_fiber;
	unfinished = std::move(unfinished).resume();
	while (a) {
		a = std::move(a).resume();
		b = std::move(b).resume();
		mark();
	}
}

// When a task ends, it jumps to the one that awaits it.
struct task {
	struct promise_type;
	using handle = std::coroutine_handle<promise_type>;

	struct ending : std::suspend_always {
		std::coroutine_handle<> await_suspend(handle self) noexcept
		{
			return self.promise().waiter;
		}
	};

	struct promise_type {
		std::coroutine_handle<> waiter = std::noop_coroutine();

		task get_return_object() { return { handle::from_promise(*this) }; }
		std::suspend_always initial_suspend() { return {}; }
		ending final_suspend() noexcept { return {}; }
		void return_void() {}
		void unhandled_exception() {}
	};

	handle self;

	bool await_ready() { return false; }
	void await_resume() { self.destroy(); }
	handle await_suspend(std::coroutine_handle<> waiter)
	{
		self.promise().waiter = waiter;
		return self;
	}
};

struct pause_at : std::suspend_always {
	std::coroutine_handle<> *next;

	void await_suspend(std::coroutine_handle<> self) { *next = self; }
};

static task step(std::coroutine_handle<> *next)
{
	co_await pause_at{ {}, next };
	mark();
}

static task steps(std::coroutine_handle<> *next)
{
	for (int i = 0; i < 10; i++) {
		co_await step(next);
		mark();
	}
}

NAMED void resume_left(std::coroutine_handle<> next) { next(); mark(); }
NAMED void resume_right(std::coroutine_handle<> next) { next(); mark(); }

NAMED void run_tasks()
{
	std::coroutine_handle<> a = steps(&a).self, b = steps(&b).self;

	for (int i = 0; i <= 10; i++) {
		resume_left(a);
		resume_right(b);
	}
}

// As in QEMU, a context gives each coroutine its stack, and longjmp() does the rest.
static jmp_buf places[2], origin;
static int current;

NAMED void hop()
{
	if (!_setjmp(places[current]))
		_longjmp(places[current ^= 1], 1);
	mark();
}

// As in State Threads, the longjmp() is further in, so that it looks like an error's.
NAMED void pick_next() { _longjmp(places[current ^= 1], 1); }

NAMED void wait_turn()
{
	if (!_setjmp(places[current]))
		pick_next();
	mark();
}

NAMED void begin(int which)
{
	if (_setjmp(places[which]))
		which ? right() : left();
	_longjmp(origin, 1);
}

NAMED void create(int which)
{
	static char stacks[2][1 << 16];
	ucontext_t context;

	getcontext(&context);
	context.uc_stack = { stacks[which], 0, sizeof(stacks[which]) };
	makecontext(&context, (void (*)())begin, 1, which);
	if (!_setjmp(origin))
		setcontext(&context);
}

NAMED void run_jumps(void (*how)())
{
	give_way = how;
	create(0);
	create(1);
	if (!_setjmp(origin))
		_longjmp(places[0], 1);
}

int main(int, char **argv)
{
	std::string_view way = argv[1];

	if (way == "boost")
		run_fibers();
	else if (way == "c++20")
		run_tasks();
	else
		run_jumps(way == "longjmp" ? hop : wait_turn);
	mark();
	printf("%d\n", marks);
}
