"""The sample people, who are all made up, and what they have to say."""

from random import Random
from typing import NamedTuple


class Person(NamedTuple):
    id: str
    name: str
    bio: str
    news: tuple[str, ...]
    asides: tuple[str, ...]

    def remark(self, random: Random) -> str:
        return f"{random.choice(self.news)} {random.choice(self.asides)}"


PEOPLE = (
    Person(
        "otter",
        "Captain Otter",
        "Runs the river ferry",
        (
            "The ferry is running ten minutes late on account of ducks.",
            "Fog on the water, so we are steering by the smell of the bakery.",
            "Someone left a tuba on the upper deck.",
            "New record for the crossing: four minutes, mostly sideways.",
            "Found an excellent pebble by the landing.",
        ),
        ("All aboard.", "Morale is high.", "It is going in the logbook.", "The river has no comment."),
    ),
    Person(
        "heron",
        "Professor Heron",
        "Studies standing still",
        (
            "Stood on one leg for six hours. Tomorrow, the control leg.",
            "My survey of the pond's fish has run out of participants.",
            "Today's lecture is moved to the shallow end.",
            "Early results suggest that the reflection is also a heron.",
            "The frogs have declined to review my paper.",
        ),
        ("More research is needed.", "See footnote 12.", "This will be on the exam.", "Fascinating."),
    ),
    Person(
        "badger",
        "Badger the Baker",
        "Up before everyone",
        (
            "Blackberry buns are out of the oven.",
            "The sourdough has escaped its bowl and is heading for the door.",
            "Trying acorn flour in the scones today.",
            "Baked thirteen pies and can account for eleven.",
            "The honey cake came out shaped like the mayor.",
        ),
        ("Come early.", "Bring your own basket.", "There is flour everywhere.", "No regrets."),
    ),
    Person(
        "moth",
        "Madame Moth",
        "Reviews lamps",
        (
            "The porch light on Mill Lane: warm, generous, a little showy.",
            "Circled the new street lamp forty times to be fair to it.",
            "Tried once more to reach the moon.",
            "The library's reading lamp is still the best in town.",
            "A candle, in this day and age. How daring.",
        ),
        ("Five stars.", "I shall return.", "Quite dazzling.", "Full review at dusk."),
    ),
    Person(
        "robot",
        "Robot No. 7",
        "Learning to garden",
        (
            "Tomato count: 3. Yesterday's tomato count: 4. Investigating.",
            "Watered the beans, and by accident my left knee.",
            "A snail has moved into my charging dock.",
            "Read the manual aloud to the seedlings.",
            "The sunflower is now taller than my specification.",
        ),
        ("Logging this as joy.", "Recalibrating.", "All systems leafy.", "Beep."),
    ),
    Person(
        "dragon",
        "Dot the Dragon",
        "Keeps the library, carefully",
        (
            "Sneezed in the poetry section. It is now a short poetry section.",
            "The atlas is back after ninety years, and the fine is waived.",
            "Story hour today is about a very reasonable dragon.",
            "Reshelved the mysteries and will not say where.",
            "It is not a hoard if it has a catalogue.",
        ),
        ("Quiet, please.", "Open until nine.", "Mind the tail.", "Bookmarks are free."),
    ),
)

AFTERTHOUGHTS = ("Update: all is well.", "Edit: I stand by this.", "Correction: it was Tuesday.")
