from pricing import is_bulk


def label(count):
    return "bulk" if is_bulk(count) else "retail"


def greeting(name):
    return "Hello"
