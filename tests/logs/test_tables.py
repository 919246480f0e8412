import csv
from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from swaygate._logs.conversation import Unreadable
from swaygate_solver.errors import InvalidInput
from tests.support.log_files import ASK, EXCHANGE, REPLY, chat, listed, read, read_one, saved, turns


@pytest.fixture
def table(tmp_path):
    return lambda *lines, **options: read(saved(tmp_path / "log", "\n".join(lines)), **options)


def test_interleaved_rows_are_gathered_and_put_in_order(table):
    first, second = table(
        "Chat ID;Sender;Text;Date;Time;User ID;Feedback",
        f"a;Bot;{REPLY};13.12.2025;09:01;the-bot;👍",
        "b;Customer;Hi;14.12.2025;10:00;bea;",
        f"a;Customer;{ASK};13.12.2025;09:00;ann;",
    )
    assert (first.id, first.user, first.time) == ("a", "ann", "2025-12-13T09:00:00Z")
    assert (turns(first), first.messages[1].feedback) == (EXCHANGE, "up")
    assert (second.id, turns(second)) == ("b", [("user", "Hi")])


def test_a_turn_number_orders_rows_as_a_number(table):
    (found,) = table("thread_id,turn,role,content", f"a,10,assistant,{REPLY}", f"a,9,user,{ASK}")
    assert turns(found) == EXCHANGE


def test_newest_first_with_shared_times(table):
    rows = [
        f"a,{role},{day}{role[0]},2025-12-0{day}" for day in "21" for role in ("assistant", "user")
    ]
    (found,) = table("chat_id,role,content,time", *rows)
    assert [message.content for message in found.messages] == ["1u", "1a", "2u", "2a"]


def test_exchanges_are_joined_only_by_a_conversation_id(table):
    rows = [f"a,{ASK},{REPLY},{reward}" for reward in (1, 2)]
    (found,) = table("session_id,prompt,response,reward", *rows)
    assert turns(found) == EXCHANGE * 2
    assert [message.reward for message in found.messages] == [None, 1, None, 2]
    rows[1] = f"a,{ASK},Why not?,2"
    assert [found.id for found in table("id,prompt,response,reward", *rows)] == ["a", "a~2"]


def test_a_column_of_user_text_is_not_taken_for_a_user_id(table):
    (found,) = table("User,Assistant", f"{ASK},{REPLY}")
    assert (found.user, turns(found)) == (None, EXCHANGE)


def test_one_bad_row_fails_its_whole_conversation(table):
    bad, good = table("chat_id,role,content", "a,user,x", "a,oracle,y", "b,user,x", "a,user,z")
    assert isinstance(bad, Unreadable)
    assert bad.place.endswith("line 3")
    assert good.id == "b"


def test_message_ids_do_not_turn_each_message_into_a_conversation(table):
    lines = ("id,ticket,role,content", f"1,t,user,{ASK}", f"2,t,assistant,{REPLY}")
    with pytest.raises(InvalidInput, match="id_column"):
        table(*lines)
    assert [turns(found) for found in table(*lines, id_column="Ticket")] == [EXCHANGE]


def test_one_conversation_whose_messages_have_ids(table):
    lines = ("id,time,role,content,reaction", f"2,1765616401,bot,{REPLY},Upvote")
    (found,) = table(*lines, f"1,1765616400,user,{ASK},None")
    assert turns(found) == EXCHANGE


def test_a_name_is_no_missing_value(table):
    names, gaps = ["Nat", "Nan", "Nil", "Na", "Null", "nat"], ["NaT", "NaN", "nan", "NULL", "N/A"]
    rows = (f"c{n},{user},{ASK},Nil" for n, user in enumerate(names + gaps))
    found = table("chat_id,user_id,prompt,response", *rows)
    assert [each.user for each in found] == names + [None] * len(gaps)
    assert turns(found[0])[1] == ("assistant", "Nil")


def test_unusual_columns_and_roles(table):
    lines = ("Fall,Wer,Was", f"a,Patient,{ASK}", f"a,Coach,{REPLY}")
    with pytest.raises(InvalidInput, match="role_column"):
        table(*lines)
    roles = (("patient", "user"), ("coach", "assistant"))
    (found,) = table(*lines, id_column="fall", role_column="wer", content_column="was", roles=roles)
    assert (found.id, turns(found)) == ("a", EXCHANGE)


def test_a_nested_column_can_be_named_and_a_misspelt_one_is_an_error(tmp_path):
    record = chat(labels={"who": "ann"})
    assert read_one(tmp_path, record, user_column="labels.who").user == "ann"
    with pytest.raises(InvalidInput, match="user_column"):
        read_one(tmp_path, record, user_column="labels.hwo")


def test_every_row_of_an_unknown_table_is_counted(tmp_path):
    saved(tmp_path / "a.csv", f"prompt,response\n{ASK},{REPLY}\n")
    saved(tmp_path / "b.csv", "frage,antwort\n" + "x,y\n" * 5)
    assert sum(isinstance(record, Unreadable) for record in read(tmp_path)) == 5


def test_messages_in_a_cell_as_pandas_writes_them(tmp_path):
    with (tmp_path / "log").open("w", newline="") as file:
        csv.writer(file).writerows([["id", "messages"], ["a", listed()]])
    assert [turns(found) for found in read(tmp_path / "log")] == [EXCHANGE]


def timed_rows(turns):
    """Each turn is a name that begins with u or a, and its seconds after noon."""
    noon, roles = datetime(2025, 12, 13, 12, tzinfo=UTC), {"u": "user", "a": "assistant"}
    return [f"c,{roles[name[0]]},{name},{noon + timedelta(seconds=at)}" for name, at in turns]


def order_of(table, turns):
    (found,) = table("chat_id,role,content,time", *timed_rows(turns))
    return [message.content for message in found.messages]


@pytest.mark.parametrize("hours", [-5, 1, 5.5])
@pytest.mark.parametrize("rounds", [2, 3, 40])
@pytest.mark.parametrize("saved_as", ["said", "newest first", "by time"])
def test_prompts_in_local_time_keep_their_replies(table, hours, rounds, saved_as):
    said = [
        turn
        for n in range(rounds)
        for turn in ((f"u{n}", 120 * n + 3600 * hours), (f"a{n}", 120 * n + 5))
    ]
    ways = {"said": said, "newest first": said[::-1], "by time": sorted(said, key=lambda t: t[1])}
    assert order_of(table, ways[saved_as]) == [name for name, _ in said]


@pytest.mark.parametrize("step", [1, -1])
def test_so_do_those_of_a_clock_that_is_fast(table, step):
    said = [("u1", 400), ("a1", 5), ("u2", 460), ("a2", 65)]
    assert order_of(table, said[::step]) == ["u1", "a1", "u2", "a2"]


@pytest.mark.parametrize(
    "said",
    [
        [("a0", 0), ("u1", 30)],
        [("a0", 0), ("u1", 3600 + 400)],
        [("a0", 0), ("u1", 3600 - 20)],
        [("a0", 0), ("a1", 5), ("u1", 3600 - 20)],
        [("a0", 0), ("u1", 30), ("a1", 35), ("u2", 90)],
        [("u1", 0), ("u2", 10), ("a1", 1900), ("a2", 1930)],
        [("u1", 0), ("u2", 10), ("a1", 15), ("u3", 60), ("a2", 65)],
    ],
)
def test_one_clocks_order_stands_though_turns_do_not_alternate(table, said):
    for listed_as in (said, said[::-1], sorted(said)):
        assert order_of(table, listed_as) == [name for name, _ in said]


def test_turns_that_alternate_by_time_may_be_saved_in_any_order(table):
    for listed_as in permutations([("a0", 0), ("u1", 30), ("a1", 35), ("u2", 90)]):
        assert order_of(table, listed_as) == ["a0", "u1", "a1", "u2"]


@pytest.mark.parametrize(("greeted", "day"), [("1970-01-01", "2025-12-13"), ("1899-12-30",) * 2])
def test_placeholder_dates_do_not_stop_the_sort(table, greeted, day):
    rows = f"c,assistant,a1,{day} 12:00:05", f"c,user,u1,{day} 12:00:00"
    (found,) = table("chat_id,role,content,time", *rows, f"c,assistant,a0,{greeted} 00:00:00")
    assert [message.content for message in found.messages] == ["a0", "u1", "a1"]


def test_two_greetings_of_one_minute_stay_before_the_prompt(table):
    assert order_of(table, [("a0", 0), ("a1", 0), ("u1", 60)]) == ["a0", "a1", "u1"]
