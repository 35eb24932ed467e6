// SPDX-License-Identifier: GPL-2.0
// Other people's C++, for comparing coverage with gcov's: picojson reads some JSON, and writes it.
#include <picojson.h>

int main()
{
	picojson::value value;
	std::string error = picojson::parse(value, R"({"a": [1, 2.5, true], "b": "x\ty", "c": {}})");

	return !error.empty() || value.serialize().empty();
}
