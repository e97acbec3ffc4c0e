from locolib.errors import InputError
from locolib.view import pick


def label(player):
    return player.scenes[0]["panels"][0]["actors"][0]["label"]


def test_with_a_kernel_a_control_calls_the_function_and_shows_its_refusal(stride):
    def make(style, speed):
        if speed > 1.9:
            raise InputError("Too fast.")
        return {f"{style} {speed}": stride[:3]}

    controls, message, player = pick(
        make, style=["a", "b"], speed=[0.5, 1.0, 2.0], start={"style": "b"}
    ).children
    speed = controls.children[1]
    assert label(player) == "b 1.0"
    speed.value = 1.25
    assert label(player) == "b 1.25"
    speed.value = 2.0
    assert (label(player), message.value, message.layout.display) == ("b 1.25", "Too fast.", None)
