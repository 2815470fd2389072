"""Scripts that go wrong, each with what its error must say."""

SPIN = "import os\nprint('spinning in', os.getpid())\nwhile True: pass"

ACCIDENTS = {
    "javascript loop": ("javascript", "for (;;);", "time limit"),
    "javascript heap": (
        "javascript",
        "const kept = []; for (;;) kept.push(new Array(1e6).fill(1.5));",
        "memory limit",
    ),
    "stray rejection": (
        "javascript",
        "Promise.reject(new Error('nobody caught this')); return [];",
        "nobody caught this",
    ),
    "python loop": ("python", "while True: pass", "time limit"),
    "python heap": ("python", "kept = []\nwhile True: kept.append('x' * 10**7)", "memory limit"),
}
