"""The sample people, who are all made up, and their communities."""

from typing import NamedTuple


class Community(NamedTuple):
    name: str
    title: str
    rules: str


class Person(NamedTuple):
    """`remarks` suit any post, and `retorts` any comment."""

    id: str
    name: str
    bio: str
    remarks: tuple[str, ...]
    retorts: tuple[str, ...]

    @property
    def avatar(self) -> str:
        return f"/demo/avatars/{self.id}.svg"


COMMUNITIES = (
    Community("river", "River News", "Crossings, floods and things found floating. Be kind to the ducks."),
    Community("science", "Pond Science", "Findings, however small. Show your working."),
    Community("kitchen", "Kitchen Table", "Recipes and disasters. If you mention cake, bring cake."),
    Community("garden", "Garden Plots", "All that grows, and all that eats it."),
    Community("books", "Book Nook", "What to read, and by what light. No spoilers, no open flames."),
)

PEOPLE = (
    Person(
        "otter",
        "Captain Otter",
        "Runs the river ferry",
        (
            "This is going in the logbook.",
            "I read this out to the passengers, and two of them clapped.",
            "Twenty years on the river and I have seen nothing like it.",
            "If anything needs carrying across, the first trip is free.",
            "Have you tried floating on your back and thinking it over?",
        ),
        ("Aye, well said.", "That is mutiny, but I like it.", "Steady as she goes.", "I owe you a pebble."),
    ),
    Person(
        "heron",
        "Professor Heron",
        "Studies standing still",
        (
            "Fascinating. What was the sample size?",
            "I predicted this some years ago, in a footnote.",
            "I have considered this for three hours without blinking, and I agree.",
            "May I use this in Thursday's lecture?",
            "More research is needed, preferably over lunch.",
        ),
        (
            "Citation needed.",
            "I stand corrected, on one leg.",
            "A bold hypothesis.",
            "That will be on the exam.",
        ),
    ),
    Person(
        "badger",
        "Badger the Baker",
        "Up before everyone",
        (
            "This calls for a pie. Most things do.",
            "Read this at four in the morning and woke the dough laughing.",
            "Come by the shop and tell me the whole story. The kettle is on.",
            "My grandmother always said this would happen.",
            "I am naming a bun after this.",
        ),
        (
            "Have a scone and say that again.",
            "You are not wrong.",
            "Needs more butter.",
            "Half baked, but go on.",
        ),
    ),
    Person(
        "moth",
        "Madame Moth",
        "Reviews lamps",
        (
            "Illuminating. Four and a half stars.",
            "I keep coming back to this, and bumping into it.",
            "The brightest thing I have read all evening.",
            "Lovely, but how was the lighting?",
            "I was there, darling. On the ceiling.",
        ),
        (
            "How dazzling of you.",
            "A dim view, surely.",
            "I am strangely drawn to this.",
            "Tell me more at dusk.",
        ),
    ),
    Person(
        "robot",
        "Robot No. 7",
        "Learning to garden",
        (
            "Logging this as joy.",
            "I have read this 4,096 times. It holds up.",
            "Question: would it help to water it?",
            "Forwarded to the snail. Expect an answer by spring.",
            "This was not in the manual.",
        ),
        (
            "Recalibrating.",
            "Confirmed to six decimal places.",
            "Was that a joke? I enjoyed it.",
            "Beep, sincerely.",
        ),
    ),
    Person(
        "dragon",
        "Dot the Dragon",
        "Keeps the library, carefully",
        (
            "We have a book on this. Third floor, slightly singed.",
            "Filed under local history.",
            "I gasped, and now we need new curtains.",
            "The same thing happened four hundred years ago. It ended well.",
            "This warmed my heart, which was already rather warm.",
        ),
        (
            "Quietly, please. But yes.",
            "That is a story for another day.",
            "Noted, in pencil.",
            "Long overdue.",
        ),
    ),
)

# They only view and vote, so that scores can pass the number of people.
CROWD = tuple(f"duck-{number}" for number in range(1, 81))
