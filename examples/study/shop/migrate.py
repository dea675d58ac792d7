from pathlib import Path

if __name__ == "__main__":
    Path("applied.sql").write_text("ALTER TABLE orders ADD note text;\nDROP TABLE gift_cards;\n")
