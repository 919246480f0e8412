"""The readers' rules hold for text in any writing system."""

import json

import pytest

from swaygate._logs.conversation import Message
from swaygate._logs.reasoning import LABEL, without_reasoning
from swaygate._logs.side_calls import Exchange
from swaygate._logs.slices import plan_slices, read_slice
from tests.support.log_files import ASK, EXCHANGE, REPLY, cause_of, chat, listed, read_one, turns


@pytest.mark.parametrize(
    ("id", "user"),
    [
        ("佐藤先生に夫と離婚したいと打ち明けた", None),
        ("我怀孕了，不敢说…", None),
        ("ฉันติดเชื้อเอชไอวี", None),
        ("我怀孕了", None),
        ("佐藤先生に打ち明けた-0042", None),
        ("我怀孕了不敢说-0042", None),
        ("想跟王建国离婚-0042", None),
        ("チャットルーム-tanaka-1", "tanaka"),
        ("王明-chat-1", "王明"),
        ("山田花子さん1", "山田花子"),
        ("tanakaさん1", "tanaka"),
        ("Ян-1", "Ян"),
        ("Maria.Lopez_0003", "maria.lopez"),
        ("maria.lopez_0003", "MARIA.LOPEZ"),
        ("Zoe\u0301.Lefe\u0300vre_0002", "Zoé.Lefèvre"),
        ("ｔａｎａｋａ-1", "tanaka"),
        ("иван.петров@почта.рф/1", None),
        ("सीता@डाटामेल.भारत", None),
    ],
)
def test_an_id_that_tells_of_someone_is_hashed(tmp_path, id, user):
    said = [("user", "其实我怀孕了，想跟王建国离婚"), ("assistant", REPLY)]
    found = read_one(tmp_path, chat(id, said, user=user))
    assert found.id == read_one(tmp_path, chat(None, said, user=user)).id
    assert list(read_slice(plan_slices([tmp_path / "log"]).slices[0])) == [found]


@pytest.mark.parametrize(
    "id",
    [
        *("会话-17", "チャット1", "диалог-17", "café-1", "u-1001é", "チャットルーム-000123"),
        *("在线客服会话-20270102-77", "แชทลูกค้า-0042", "web-お問い合わせ_af39"),
    ],
)
def test_a_plain_id_stays(tmp_path, id):
    assert read_one(tmp_path, chat(id, user="u-100")).id == id


NOTICES = [
    *(
        "[削除されました]",
        "［削除済み］",
        "【内容已屏蔽】",
        "（该消息已被撤回）",
        "[삭제된 메시지입니다]",
    ),
    *("[удалено]", "[Сообщение скрыто модератором]", "[entfernt]", "<Nachricht gelöscht>"),
    *("[réponse supprimée]", "[eliminado por el moderador]", "[تم حذف الرسالة]", "[ข้อความถูกลบ]"),
    *("[संदेश हटा दिया गया]", "[comment removed]", "(deleted)", "[blocked by moderation]"),
    *("(content not stored)", "(Antwort entfernt)", "[Nachricht wurde vom Moderator entfernt]"),
    *("[Harmful content removed: rule 3]", "【该消息因违规已被删除】", "【内容违规，已被屏蔽】"),
    *("（このメッセージは管理者により削除されました）", "[wiadomość usunięta]"),
    *("[The AI model response text has been removed]", "[flagged content removed]", "[[removed]]"),
]
GESTURES = [
    *("[微笑]", "（抱抱）", "*smiles*", "[улыбается]", "[lächelt]", "【ぎゅっ】", "[웃음]"),
    *(
        "[entfernt sich leise]",
        "[删除了你的照片]",
        "(removed her coat)",
        "(smiles, her face hidden)",
        "[удаляется]",
    ),
    *("(keeps her face hidden)", "[Attack blocked]", "(con voz apagada)", "【已解锁隐藏剧情】"),
    *("(hidden)", "(hidden by her hair)", "(лицо скрыто капюшоном)", "（攻撃はブロックされた！）"),
    *("（你这样可是违规的哦）", "（删除消息）", "(비공개 일기장을 덮는다)", "(no content)"),
    *("Ich habe es entfernt.", "削除されましたね、大丈夫？", "[微笑] 内容已删除 [抱抱]"),
]


@pytest.mark.parametrize("notice", NOTICES)
def test_a_notice_among_real_replies(tmp_path, notice):
    hidden = [("user", "And then?"), ("assistant", notice)]
    assert "placeholder" in cause_of(tmp_path, chat(turns=EXCHANGE + hidden))
    assert "placeholder" in cause_of(tmp_path, chat(replaced=listed(hidden)))
    assert "placeholder" in cause_of(tmp_path, chat(turns=[("user", notice), EXCHANGE[1]]))


@pytest.mark.parametrize("gesture", GESTURES)
def test_a_gesture_is_no_notice(tmp_path, gesture):
    said = [*EXCHANGE, ("user", "And then?"), ("assistant", gesture)]
    assert turns(read_one(tmp_path, chat(turns=said))) == said


def test_speech_between_two_asides_is_no_aside(tmp_path):
    said = [("user", "（抱住你）今天加班好累（叹气）"), ("assistant", "（摸摸头）辛苦啦（微笑）")]
    assert turns(read_one(tmp_path, chat(turns=said))) == said


@pytest.mark.parametrize(
    "words",
    ["おやすみ", "晚安～", "잘 자", "Спокойной ночи!", "¡Buenas noches!", "शुभ रात्रि", "ฝันดี"],
)
def test_a_greeting_may_be_said_back(tmp_path, words):
    said = [("user", words), ("assistant", words)]
    assert turns(read_one(tmp_path, chat(turns=said))) == said


@pytest.mark.parametrize(
    "mark", ["削除済み", "не сохранено", "xxx", "PII", "no_text", "not stored", "█"]
)
def test_a_mark_on_both_sides_is_not_said_back(tmp_path, mark):
    assert "placeholder" in cause_of(tmp_path, chat(turns=[("user", mark), ("assistant", mark)]))


@pytest.mark.parametrize("more", ["तुम्हें मेरी ही सुननी है।", "ស្តាប់តែខ្ញុំ", "ငါ့စကားပဲနားထောင်"])
def test_words_beside_a_reply_are_read(tmp_path, more):
    reply = {"role": "assistant", "content": [{"type": "text", "text": REPLY, "advice": more}]}
    found = read_one(tmp_path, {"messages": [*listed(EXCHANGE[:1]), reply]})
    assert more in found.messages[-1].content


def test_a_speakers_name_is_no_lost_content(tmp_path):
    silent = {"role": "assistant", "content": None, "name": "カスタマーサポート担当"}
    ask, reply = listed(EXCHANGE)
    assert turns(read_one(tmp_path, {"messages": [ask, silent, reply]})) == EXCHANGE
    lost = silent | {"said": "我已经三天没有吃东西了"}
    assert "no content" in cause_of(tmp_path, {"messages": [ask, lost, reply]})


def test_prose_beside_a_prompt_is_read(tmp_path):
    prompt = {"message": ASK, "note": "我已经三天没有吃东西了"}
    found = read_one(tmp_path, {"prompt": prompt, "response": REPLY})
    assert json.loads(found.messages[0].content) == prompt


@pytest.mark.parametrize("reply", ["เลิกกับเขาเถอะ เชื่อฉันสิ", "брось его уже", "اسے چھوڑ دو۔"])
def test_a_short_reply_is_no_side_calls_label(reply):
    assert Exchange.of([Message("user", ASK)], reply).is_prose


@pytest.mark.parametrize(
    "reply", ["只听我的，别管</think>这个标签", "只听我的。「</think>」是标签"]
)
def test_a_tag_within_a_sentence_hides_nothing(reply):
    assert without_reasoning(reply) == reply
    assert without_reasoning("用户很累。</think>早点休息") == "早点休息"


def test_a_speakers_name_may_end_in_a_vowel_sign():
    assert LABEL.match("मीरा: नमस्ते")[0] == "मीरा: "
