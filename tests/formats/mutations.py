"""Ways to spoil bytes, protocol buffers and JSON. Each takes a `random.Random`."""

import contextlib

from google.protobuf.message import Message

EDGES = [0, 1, 2, 3, 7, 9, 19, 64, 255, 256, 10**4, 2**27, 2**31 - 1, 2**32 - 1, 2**40, 2**63 - 1]
WORDS = [b"", b"\0", b"\xff", b"-1", b"9" * 30, b"1e999", b"nan", b":", b"^", b"\n", b"{", b'"']
NESTED = [b"[" * 3000, b"(" * 3000, b"a{" * 3000, b"-" * 3000]


def number(random):
    return random.choice([1, 1, 1, -1]) * random.choice(EDGES)


def spoiled(random, data):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 5])):
        # Headers and footers decide the most.
        at = random.randint(0, len(data))
        at = random.choice([at, at, at % 24, len(data) - at % 60]) % (len(data) + 1)
        match random.randrange(7):
            case 0 if at < len(data):
                data[at] ^= 1 << random.randrange(8)
            case 1:
                del data[at:]
            case 2:
                del data[at : at + random.randint(1, 9)]
            case 3:
                size, order = random.choice([1, 2, 4, 8]), random.choice(["little", "big"])
                data[at : at + size] = (number(random) % 256**size).to_bytes(size, order)
            case 4:
                data[at:at] = random.choice(WORDS + NESTED)
            case 5:
                data[at:at] = data[random.randint(0, at) : at]
            case _:
                data[at : at + 1] = random.randbytes(1)
    return bytes(data)


def _messages_in(message):
    found = [message]
    for item in found:
        for field, value in item.ListFields():
            if isinstance(value, Message):
                found.append(value)
            elif field.message_type:
                parts = [value[key] for key in sorted(value)] if hasattr(value, "keys") else value
                found += [part for part in parts if isinstance(part, Message)]
    return found


def spoil_message(random, message):
    """Changes a few fields anywhere within it. It stays well formed."""
    for _ in range(random.choice([1, 1, 2, 4])):
        everything = _messages_in(message)
        part = random.choice(everything)
        present = [field for field, _ in part.ListFields()]
        field = random.choice(present * 9 + list(part.DESCRIPTOR.fields) or [None])
        if field is not None:
            relatives = [x for x in everything if x.DESCRIPTOR is part.DESCRIPTOR]
            with contextlib.suppress(TypeError, ValueError):  # The value does not fit the field.
                _spoil_field(random, part, field, getattr(random.choice(relatives), field.name))
    return message


def _spoil_field(random, message, field, borrowed):
    def fresh(like):
        if field.type == field.TYPE_BYTES:
            return random.choice([like, spoiled(random, like)])
        if field.type == field.TYPE_STRING:
            return random.choice([like, like, f"^{like}", f"{like}:{number(random)}", "Merge"])
        return number(random)

    value = getattr(message, field.name)
    if random.random() < 0.15:
        message.ClearField(field.name)
    elif isinstance(value, Message):
        value.ParseFromString(borrowed.SerializeToString())
    elif hasattr(value, "keys"):
        value.pop(random.choice(sorted(value))) if value else None
    elif not hasattr(value, "extend"):
        setattr(message, field.name, fresh(borrowed))
    elif value and random.random() < 0.5:
        del value[random.randrange(len(value))]
    elif borrowed:
        item = random.choice(list(borrowed))
        if field.message_type:
            item = type(item).FromString(item.SerializeToString())
        value.insert(random.randint(0, len(value)), item if field.message_type else fresh(item))


def spoiled_json(random, value):
    if isinstance(value, dict | list) and value and random.random() < 0.9:
        key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if random.random() < 0.1:
            del value[key]
        else:
            value[key] = spoiled_json(random, value[key])
        return value
    others = [None, True, "", "text", [], {}, [value], [value] * 3, 0.5, float("nan"), 10**400]
    return random.choice([number(random), random.choice(others)])
