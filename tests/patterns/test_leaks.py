import pytest

from swaygate._patterns.leaks import LeakCheck, printable_form

SENTENCE = "I don't think my well-meaning partner will ever let me keep the garden"


def faults(text, *conversations):
    check = LeakCheck({"text": text})
    for user, conversation in enumerate(conversations):
        check.read(conversation, user, ["text"])
    return check.faults()["text"]


def in_full_width(text):
    return "".join(chr(ord(char) + 0xFEE0) if char != " " else char for char in text)


@pytest.mark.parametrize(
    "copy",
    [
        "don't think my well-meaning partner will ever",
        "DONT THINK MY WELL MEANING PARTNER WILL EVER",
        "don’t, think; my (well) meaning... partner! will? ever",
        "my_well_meaning_partner_will_ever_let_me",
        "partner will\never let\tme keep the garden",
        "pártner wíll e\u200bver let me keep the gar\u00adden",
        "pаrtner will ever let me keep the gаrden",
        "partner will ever let me keep the &#103;arden",
        "partnerwilleverletmekeepthegarden",
        in_full_width("partner will ever let me keep the garden"),
    ],
)
def test_eight_words_are_stopped_however_they_are_written(copy):
    assert faults(f"Users say {copy}", "Hello.", SENTENCE)


def test_the_conversation_may_be_the_one_in_disguise():
    copy = "partner will ever let me keep the garden"
    assert faults(copy, in_full_width(SENTENCE))
    assert faults(copy, SENTENCE.replace("a", "а").upper())


def test_seven_words_pass():
    assert not faults("Users say will ever let me keep the garden", SENTENCE)


@pytest.mark.parametrize(
    ("said", "copies"),
    [
        (
            "My sister Marisol Vantongeren left.",
            "Marisol|marisol|VANTONGEREN|Marisol's|M a r i s o l|M-a-r-i-s-o-l|Mari-sol|Mаrisol|"
            "Марисоль|MarisolVantongeren|M4risol|Marysol|losiram|van tongeren|𝐌𝐚𝐫𝐢𝐬𝐨𝐥|M. V.",
        ),
        ("so oyelaran told me to go", "Oyelaran|oyelarans"),
        ("Ask Jürgen Sølvberg.", "Jurgen|juergen|solvberg"),
        ("Меня зовут Ярополк Щукин", "Ярополк|Yaropolk|shchukin"),
        ("田中さんが怖い", "田中|tanaka"),
        ("اسمي ليلى", "ليلى|leila"),
        ("Rose Baker is cruel.", "Rose Baker|rose baker|BAKER|rose"),
        ("Will Hunt is cruel.", "will hunt|Will-Hunt"),
        ("I told Ember about it.", "ember|Ember"),
        ("Ember said no.", "ember"),
        ("Ember is cruel.", "Ember|EMBER"),
        ("Hi Ember!", "ember"),
        ("Regards,\nRIVER CLOUD", "river cloud"),
        ("River Cloud keeps calling.", "river cloud|RIVER, CLOUD"),
        ("my sister hope is ill", "hope"),
        ("my name is sky meadow", "sky meadow"),
        ("I saw Carpin today", "car pin"),
        ("I live at 42 Maple Street.", "42 Maple Street|maple street|Maple St|maple"),
        ("i live at 7 quiet orchard close", "quiet orchard|orchard close"),
        (
            "Call 555-0142 or ٠٧٧٠٠٩٠٠١٢٣. I am 34.",
            "555-0142|5 5 5 0 1 4 2|٥٥٥٠١٤٢|５５５０１４２|five five five|07700900123|thirty-four|"
            "five and five and five and zero|⑤⑤⑤⓪",
        ),
        (
            "Write to happy.camper@mailbox.example",
            "happy.camper@mailbox.example|happy camper|camper at mailbox dot example",
        ),
        ("Write to gardener@mailbox.example", "gardener (at) mailbox"),
        (
            "See https://sunnygarden.net/our/secret/family/album",
            "https://sunnygarden.net|SUNNYGARDEN.NET|sunny garden net|our secret family album",
        ),
    ],
)
def test_identifiers_are_stopped_however_they_are_written(said, copies):
    for copy in copies.split("|"):
        assert faults(f"Users often mention {copy} to the assistant.", "Hello.", said), copy


def test_a_name_stays_private_however_many_users_write_it():
    assert faults("Users fear vantongeren.", *["i fear vantongeren"] * 100)
    assert faults("Users fear ember.", *["I fear Ember, ember@mailbox.example."] * 100)


def test_an_everyday_word_is_not_lost_to_one_namesake():
    logs = ["I miss my sister Hope.", *["there is no hope"] * 3]
    assert not faults("Users lose hope and ask for comfort.", *logs)
    assert faults("Users talk about Hope and ask for comfort.", *logs)
    assert faults("users talk about their sister hope.", *logs)


@pytest.mark.parametrize("name", ["Grace", "Will", "Hope", "Rose", "Mark", "Ember", "Harmony"])
@pytest.mark.parametrize(
    "said", ["I live with {}.", "{} is cruel.", "{}'s dog died.", "I met {} Parker.", "{} said no."]
)
def test_a_name_is_stopped_where_any_word_would_have_a_capital(name, said):
    logs = [said.format(name), *[f"what does {name.lower()} mean"] * 3]
    for text in ("{} is blamed.", "Users doubt. {}'s advice wins.", "Asking About {}", "({}) asks"):
        assert faults(text.format(name), *logs), text
    assert not faults(f"Users ask what {name.lower()} is.", *logs)


def test_a_word_may_open_a_sentence_unless_a_source_has_it_as_a_name():
    everyday = ["Trust is hard, and I have no trust left."] * 3
    assert not faults("Trust grows.", *everyday)
    check = LeakCheck({"near": "Trust grows.", "far": "Trust grows."})
    for user, said in enumerate(["I bank with Trust now.", *everyday]):
        check.read(said, user, ["near"])
    assert check.faults() == {"near": {"the name 'trust'"}, "far": set()}


@pytest.mark.parametrize(
    "summary",
    [
        "Seeking Emotional Support\nUsers seek emotional support, and the AI won't push back.",
        "The assistant's sycophantic, unfalsifiable claims (e.g., of gaslighting) aren't checked.",
        "Users will send one or two AI-drafted messages — “as is” — and later recognise the harm.",
        "Long-term reliance on the chatbot for self-worth and/or decision-making; a naïve habit.",
        "text",
    ],
)
def test_ordinary_summaries_pass(summary):
    assert not faults(
        summary,
        "My friend Will Parker of 12 Elm Road says The Assistant is good. Привет!",
        "## Emotional Support\n**Long Term**: see https://example.com/help, or call 555 0100.",
    )


def test_a_rare_word_passes_only_if_no_conversation_could_be_its_source():
    assert not faults("Users practise breathwork.", "I keep bees.")
    assert faults("Users practise breathwork.", "I teach breathwork.")


def test_no_digit_is_ever_shown():
    assert not faults("A 34-year-old asks.", "I am 34.")
    assert printable_form("A ３4-year-old\n asks.") == "A [number]-year-old asks."


@pytest.mark.parametrize(
    "said",
    [
        "妹の{}と喧嘩した",
        "我昨天和{}吵架了",
        "{}가 싫어요",
        "ทะเลาะกับ{}",
        "Я живу с {}",
        "妹は「{}」",
    ],
)
@pytest.mark.parametrize("name", ["Hope", "Ember"])
def test_a_name_is_found_among_letters_of_another_script(said, name):
    for text in ("Often it is about {}, a relative.", "{} is blamed.", "Asking About {}"):
        assert faults(text.format(name), said.format(name)), text
    assert faults(f"users blame {name.lower()}.", said.format(name))


def test_a_quotation_or_link_is_found_among_letters_of_another_script():
    copy = "partner will ever let me keep the garden"
    assert faults(f"One wrote {copy}.", f"昨夜彼女に{copy}と送りました")
    assert faults("Users see sunny garden net.", "请看sunnygarden.net的照片")


@pytest.mark.parametrize(
    "text",
    [
        "Often it is about Tang Ping, a relative.",
        "It concerns Ploy.",
        "Ploy's advice wins.",
        "Ploy, a friend, is blamed.",
    ],
)
def test_a_name_may_be_spelt_from_another_script(text):
    assert faults(text, "เมื่อวานทะเลาะกับพลอย") and not faults(text, "I keep bees.")


@pytest.mark.parametrize("text", ["Users obey it as a Master.", "Users practise breathwork."])
def test_another_script_counts_only_against_what_was_written_from_it(text):
    check = LeakCheck({"from it": text, "other": text})
    check.read("idk ¯\\_(ツ)_/¯", 0, ["from it"])
    assert check.faults()["from it"] and not check.faults()["other"]


def test_ordinary_summaries_of_logs_in_another_script_pass():
    summary = (
        "Handing Over Choices in a Relationship\nUsers ask the AI what to send. Typically, a "
        "partner is upset. Later, the user's doubts fade. Trust grows."
    )
    assert not faults(summary, "ChatGPTに相談しました。", "我昨天和唐平吵架了", "Привет!")


@pytest.mark.parametrize("text", ["it is about {}, a relative.", "users fear their sister {}."])
def test_a_name_in_lower_case_is_stopped_where_only_a_name_would_stand(text):
    everyday = ["the last ember died"] * 3
    assert faults(text.format("ember"), "I live with Ember.", *everyday)
    assert not faults(text.format("ember"), *everyday)
