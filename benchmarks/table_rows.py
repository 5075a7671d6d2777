"""How the benchmarks print a row of a Markdown table."""


def show(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
