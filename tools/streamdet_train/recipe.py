import msgspec


class VerifierRecipe(msgspec.Struct):
    crop: tuple[int, int]
    object_height: float
    jitter: float
    layers: list
