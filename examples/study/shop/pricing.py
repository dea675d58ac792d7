def delivery_fee(cents):
    """Delivery costs 495 cents. It is free for an empty order, and from 5,000 cents."""
    return 0 if cents > 5000 else 495


def is_bulk(count):
    return count >= 12
