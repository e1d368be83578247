"""The Debian packages that add speech and other sounds to the training corpus.

Each pattern is a regular expression that is searched for in a file's path within its package. Its
capture groups name the speaker or the sound class.
"""

from typing import NamedTuple


class Source(NamedTuple):
    package: str
    kind: str  # "speech", "laughter", "sound" or "music"
    pattern: str
    max_group_s: float  # audio kept for each speaker or class
    may_contain_speech: bool = True  # if so, the teacher removes the sounds that it calls speech


SOURCES = (
    *(
        Source(f"asterisk-core-sounds-{language}-g722", "speech", r"_[fm]_(\w+)/(vm|conf)-", 70)
        for language in ("en", "fr", "it", "ru")
    ),
    Source("fillets-ng-data-cs", "speech", r"/cs/\w+-(m|v|hs|c)-", 150),
    Source("fillets-ng-data-nl", "speech", r"/nl/\w+-(m|v)-", 150),
    Source("hedgewars-data", "speech", r"voices/(?!Robot|Singer)(\w+)/(?!Laugh|Poison|Ow|Oof)", 25),
    Source("klettres-data", "speech", r"klettres/(\w+)/", 14),
    Source("ktuberling-data", "speech", r"sounds/(\w+)/", 20),
    Source("tuxpaint-stamps-default", "speech", r"_desc_(be|bg|ca|da|el|es|fr|lt|nl|ro|ru)\.", 45),
    Source("hedgewars-data", "laughter", r"voices/(?!Robot).*/(Laugh)", 60),
    Source("scratch", "laughter", r"Human/(Laugh)", 60),
    Source("colobot-common-sounds", "sound", r"colobot/(sounds)/", 150),
    Source("fillets-ng-data", "sound", r"/(en)/\w+-x-", 120),
    Source("hedgewars-data", "sound", r"(Sounds)/(?!hell|Hell|Yoo|hogch|ride)[^/]+$", 150),
    Source("hedgewars-data", "sound", r"Poison(Cough)", 20, False),
    Source("hyperrogue-music", "sound", r"/(sounds)/(?!.*(princ|speak))", 120),
    Source("lincity-ng-data", "sound", r"/(sounds)/(?!Market|School|Sport|Univ|Resid|Shan)", 400),
    Source("linphone-common", "sound", r"(linphone)/(?!hello)", 40, False),
    Source("lmms-common", "sound", r"samples/(drums|instruments|misc|stringsnpads|effects)/", 80),
    Source("lomiri-sounds", "sound", r"lomiri/(ringtones|notifications)/", 240, False),
    Source("megaglest-data", "sound", r"/(cow|pig|dragon|eagle|horse|elephant)_[^/]+$", 30, False),
    Source("megaglest-data", "sound", r"/[^/]*(hit|walk|build|mine|wood|fall|anvil)[^/]*$", 40),
    Source("oxygen-sounds", "sound", r"(Oxygen)", 80, False),
    Source("scratch", "sound", r"Sounds/(Animal|Effects|Electronic|Instruments|Perc)", 80, False),
    Source("scratch", "sound", r"(Human)/(?:Baby|Cough|Finger|Foot|Slurp|Sneeze)", 60, False),
    Source("sonic-pi-samples", "sound", r"samples/([a-z]+)_", 60),
    Source("sound-theme-freedesktop", "sound", r"(stereo)/(?!audio-channel)", 60, False),
    Source(
        "tuxpaint-stamps-default",
        "sound",
        r"stamps/(animals/\w+|household|hobbies|vehicles|naturalforces)/(?!.*_desc)",
        250,
        False,
    ),
    Source("wesnoth-1.16-data", "sound", r"/(wolf|horse|gryphon|bat|tusker|yeti)-", 30, False),
    Source("wesnoth-1.16-data", "sound", r"core/(sounds)/(?!.*(-hit|-die|laugh|groan|ugg))", 250),
    Source("widelands-data", "sound", r"sound/(animals|farm)/", 150, False),
    Source("widelands-data", "sound", r"/(sound)/(?!animals|farm|.*(tavern|inn))", 200),
    Source("colobot-common-sounds", "music", r"colobot/(music)/", 200),
    Source("drascula-music", "music", r"/(audio)/", 320),
    Source("fillets-ng-data", "music", r"/(music)/", 160),
    Source("hedgewars-data", "music", r"/(Music)/", 250),
    Source("hyperrogue-music", "music", r"hyperrogue/(music)/", 180),
    Source("openclonk-data", "music", r"/(Music)\.ocg/", 90),
    Source("scratch", "music", r"(Music) Loops", 160),
    Source("widelands-data", "music", r"/(music)/", 330),
)
