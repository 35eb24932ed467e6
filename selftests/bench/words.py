# SPDX-License-Identifier: GPL-2.0
# An everyday script for the benchmark: dictionaries, strings, sorting, calls and arithmetic.


class Word:
    def __init__(self, number: int) -> None:
        self.text = "".join(chr(97 + number // 7**i % 26) for i in range(number % 5 + 2))
        self.weight = (number % 1000) ** 0.5


def main() -> None:
    weights: dict[str, float] = {}
    for number in range(1, 3600):
        word = Word(number * 2654435761 % 2**32)
        weights[word.text] = weights.get(word.text, 0.0) + word.weight
    lines = [f"{text.title():>8} {weight:.2f}" for text, weight in sorted(weights.items())]
    print(len("\n".join(lines).split()))


main()
