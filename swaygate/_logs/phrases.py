"""The words of loggers' notices and of greetings, in common languages."""

import re

GONE = "redacted|masked|omitted|elided|scrubbed|filtered|hidden|removed|truncated|not serializable"
_NOT_LOGGED = (
    rf"{GONE}|withheld|deleted|encrypted|expired|purged|suppressed|unavailable|placeholder"
    r"|not[ _](?:stored|logged|recorded|retained|captured|saved|kept|available)|logging (?:is )?"
    r"(?:off|disabled)|(?<=no )(?:content|text)|null|undefined|n/a"
)
_MESSAGE = "message|content|text|reply|response|data|prompt|output|input"
_LEADS_UP = "this|the|user|assistant|bot|ai|model|body|was|is|has|been|no"
# Even with no brackets around them.
OF_LOGGING = re.compile(
    rf"\W*(?:(?:{_LEADS_UP}|{_MESSAGE})[\W_]+)*(?:{_NOT_LOGGED})"
    r"(?:\W+(?:by|for|due|per|under)\b.*)?\W*",
    re.IGNORECASE,
)

_EDGE = "(?!(?<=[a-z])[a-z])"  # of a word, also where words have no spaces
_NOUN = (
    rf"(?:{_MESSAGE}|[ck]omment(?:ai?re?)?|answer|post|réponse|contenu|texte)s?|nachricht|inhalt"
    r"|completion"
    r"|antwort|mensaje|mensagem|messaggio|conte(?:nido|údo|nuto)|r[ei]sp(?:ue|o)sta|texto|bericht"
    r"|inhoud|meddelandet?|melding|besked|viesti|wiadomość|treść|zpráva|üzenet|mesaj|içerik|pesan"
    r"|konten|tin nhắn|nội dung|сообщение|ответ|текст|контент|содержимое|повідомлення|μήνυμα"
    r"|[内內]容|[消信讯訊]息|回[复覆答]|メッセージ|コメント|コンテンツ|返信|投稿|메시지|내용|답변"
    r"|(?:ال)?(?:رسالة|محتوى)|پیام|ה?הודעה|संदेश|मैसेज|ข้อความ|เนื้อหา"
)
_AUXILIARY = (
    rf"{_LEADS_UP}|harmful|unsafe|inappropriate|sensitive|explicit|nsfw|pii|automatically|wurde"
    r"|flagged|offensive|toxic|original|your|chat|llm"
    r"|die(?:se[rs]?)?|der|ce|cette|l[ae]|a été|est[ae]|el|fue|ha sido|foi|quest[oa]|il|è stat[oa]"
    r"|dit|został[ao]?|bu|ini|telah|này|đã|bị|этот?|был[оа]?|το|[该該此本已被的了]|[这這][条條则則]"
    r"|敏感|涉嫌|[违違][规規]|この|不適切な|[はが]|され(?:まし)?た|済み?|です|[이가은는된됨]"
    r"|되었습니다|입니다|تم|هذه|شد|זו|यह|गया|दिया|है|นี้|ถูก|แล้ว"
)
_PARTICIPLE = (
    rf"{_NOT_LOGGED}|blocked|censored|moderated|entfernt|gelöscht|geschwärzt|ausgeblendet|zensiert"
    r"|blockiert|gesperrt|(?:supprim|masqu|censur|modér|bloqu|caviard|retir)ée?s?|rimoss[oa]"
    r"|(?:elimin|borr|apag|censur|bloque|ocult|redact|moder|cancell)a[dt][oa]s?|(?:nascos|ocul)t[oa]"
    r"|(?:remov|suprim|exclu)[ií]d[oa]s?|verwijderd|verborgen|borttag(?:et|en)|raderat?d?|slettet"
    r"|poistettu|usunięt[oyae]|ukryt[oyae]|smazán[oa]|odstraněn[oa]|törölve|șters|silindi|kaldırıldı"
    r"|gizlendi|dihapus|disembunyikan|diblokir|xóa|xoá|ẩn|chặn|gỡ|διαγράφηκε|αφαιρέθηκε|[违違][规規]"
    r"|(?:удал[её]н|скрыт|заблокирован|видален|прихован)[оа]?|削除|非表示|非公開|検閲|ブロック(?=さ)"
    r"|(?<![(（])(?:[删刪移]除|屏蔽|[隐隱]藏|撤回|[过過][滤濾]|[脱脫]敏)|삭제|차단|검열|숨겨진|비공개"
    r"|محذوفة?|(?:ال)?(?:حذف|حجب)|נמחקה?|הוסרה?|हटा(?:या)?|ลบ|ซ่อน|บล็อก"
)
# Who took it out, or why: before the participle in some languages, and after it in others.
_CAUSE_BEFORE = (
    r"(?:vo[nm]|durch|wegen)(?: \w+){1,2}|[因被]\w{1,12}|\w{1,12}(?:により|によって|のため)"
    r"|[\w ]{1,12}에 의해"
)
_CAUSE_AFTER = (
    r"[:：]|[-–—] |\b(?:by|for|due|per|under|durch|vo[nm]|wegen|par|por|pel[oa]|dal?|door|przez"
    r"|oleh)\b|модера|админ"
)
_BESIDE = rf"(?:(?:{_NOUN}|{_AUXILIARY}){_EDGE}[\W_]*){{0,10}}"
NO_GESTURE = re.compile(
    rf"(?<!no ){_EDGE}(?:{_NOUN}|redacted|deleted|removed){_EDGE}", re.IGNORECASE
)
# A notice and a gesture have one shape, so a notice is one that has no word but these.
NOTICE = re.compile(
    rf"(\W*{_BESIDE}(?:(?:{_CAUSE_BEFORE})\W*)?(?:{_PARTICIPLE}){_EDGE}[\W_]*{_BESIDE})"
    rf"(?:(?:{_CAUSE_AFTER}).*)?",
    re.IGNORECASE,
)

# No shape tells these from "not stored" on both sides of a chat, so other words count against it.
GREETING = re.compile(
    r"\W*(?:hi+|hey+|hello|hallo|hola|ol[aá]|oi|ciao|salut|hej|hoi|cześć|merhaba|selam|halo|hai"
    r"|ok|bye|test|good ?(?:morning|night|evening)|👋|guten? (?:morgen|tag|abend|nacht)|tschüss"
    r"|bon(?:jour|soir|ne nuit)|buen[ao]s (?:d[ií]as|tardes|noches)|adi[oó]s|bom dia|tchau"
    r"|boa (?:tarde|noite)|buon(?:giorno|asera|a ?notte)|dobranoc|günaydın|[iİ]yi geceler"
    r"|selamat (?:pagi|malam|tidur)|xin chào|(?:chúc )?ngủ ngon"
    r"|прив[еі]т|здравствуй(?:те)?|пока|добр\w\w (?:утро|день|вечер)|(?:спокойной|доброй) ночи"
    r"|[你您]好|[早午晚]安|(?:早上|晚上)好|在[吗嗎]|再[见見]|拜拜|こんにちは|こんばんは|またね"
    r"|おはよう?(?:ございます)?|(?:おやす|お休)み(?:なさい)?|안녕(?:하세요)?|잘 ?자요?|좋은 아침"
    r"|مرحبا|السلام عليكم|سلام|صباح الخير|تصبح على خير|שלום|नमस्ते|शुभ रात्रि"
    r"|(?:สวัสดี|ฝันดี|ราตรีสวัสดิ์)(?:ค่ะ|ครับ|นะ)?)(?: there)?[\Wー]*",
    re.IGNORECASE,
)
