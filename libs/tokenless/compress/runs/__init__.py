"""The one view of test runs, builds and crashes, since each of them prints the others' lines too.

Every pass takes lines and gives lines, acts only on shapes that it knows, and leaves the rest as they are.
"""
