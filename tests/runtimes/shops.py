"""One small program in each runtime. Given an argument, it says "ready" and waits for a line."""

from pathlib import Path

from harness import compile_java

HERE = Path(__file__).parent / "fixtures"
RUNTIMES = ["java", "ruby", "python", "php"]
CART = {"java": "shop.Cart", "ruby": "Shop::Cart", "python": "shop.py", "php": "Shop\\Cart"}


def shop(runtime: str) -> str:
    if runtime == "java":
        return f"java -cp {compile_java(HERE / 'Shop.java')} shop.Shop"
    return {"ruby": f"ruby {HERE}/shop.rb", "python": f"python3 {HERE}/shop.py",
            "php": f"php {HERE}/shop.php"}[runtime]
