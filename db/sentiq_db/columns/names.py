"""What exports call their columns. A pattern matches a name's `key`: its letters and digits, in lower case."""

import re
import unicodedata
from collections.abc import Iterable

# The objects that APIs put around a record's fields, as in `properties.Review Comment` or `node.body`.
_WRAPPER = re.compile(r"(?:(?:attributes|properties|fields|node|_source|data|row|record|payload|result)\.)*")
_OWN = "(?:attributes|customer|user|product|full|verified)?"  # prefixes that still mean the review itself
_WRITER = "(?:reviews?)?(?:author|user|reviewer|customer|consumer|buyer|profile)"

TEXT = re.compile(
    # Apple's feed has content.label, and Google Takeout has review_text_published.
    f"{_OWN}(?:reviews?|comments?|feedback|text|body|content){{1,3}}(?:label|published)?"
    "|metin|yorum|avis|commentaire|texte|texto|comentario|resena|testo|recensione|kommentar|评论|评论内容"
)
# These are too vague to choose among several columns. Above a single column they are its header, not a review.
SINGLE_COLUMN_TEXT = re.compile(
    "(?:customer|client|guest|user|survey|raw|full|free|open|ended|additional|other|product|review|tweet|message)*"
    "(?:opinion|remark|message|sentence|phrase|tweet|post|note|verbatim|testimonial|description|response|answer"
    "|text|comment|feedback|review|document|input|meinung|bewertung|rezension|opinione|opiniao|avaliacao)s?"
)
# A second field for the same text, which holds the review when the first field is empty.
SUBSTITUTE_TEXT = re.compile(
    f"{TEXT.pattern}|(?:original|translated|extracted|short|long|raw)?(?:reviews?|text|comment)?"
    "(?:snippet|excerpt|text|body|comment|review)(?:original|translated|short|long|raw)?"
)
# The two halves of one review.
PROS = re.compile(
    "(?:reviews?|text)?(?:pros?|positives?|liked?|likes|advantages?|good|plus|vorteile|avantages|ventajas)"
    "(?:reviews?|text|comments?|feedback|points?|part)*"
)
CONS = re.compile(
    "(?:reviews?|text)?"
    "(?:cons?|negatives?|disliked?|dislikes|disadvantages?|bad|minus|nachteile|inconvenients|desventajas|contras?)"
    "(?:reviews?|text|comments?|feedback|points?|part)*"
)
# These are never guessed to be the review, however long their cells are.
NOT_TEXT = re.compile(
    ".*(?:reply|replies|response|answer|title|headline|summary|subject|name|url|link|address|categor|feature).*"
    "|(?:product|item|app|book|movie|hotel|business|owner|seller|shop|merchant|developer|admin)(?!.*review).*"
    "|.*(?:id|date|location|bio)|author|user|reviewer|titre|titel|titulo|baslik|reponse|antwort|respuesta"
)
REPLIES = re.compile(".*(?:reply|replies)|(?:owner|seller|developer|company)responses?")

REVIEW_ID = re.compile("(?:reviews?|comment|feedback|recommendation|phrase)u?u?id")
PLAIN_ID = re.compile("id|uuid|uniqueid|idlabel|idoid")  # could also be a product's id
AUTHOR_ID = re.compile(f"{_WRITER}(?:user)?u?u?id")
RESPONDENT_ID = re.compile("responseid|respondentid")
AUTHOR = re.compile(
    f"{_WRITER}(?:(?:user|profile|display|screen|nick|full)?name|email)?(?:label)?"
    "|name|guest|client|nickname|email|auteur|autor|yazar"
)
PRODUCT_ID = re.compile("(?:(?:product|item|app|book|movie|hotel|business|listing)u?u?id|asin|sku)")
# What a review is about, in a file that has no PRODUCT_ID.
SUBJECT = re.compile(
    "(?:location)?(?:product|item|app|book|movie|hotel|business|restaurant|company|shop|store|branch|place"
    "|location)(?:name|title|id)?"
)
# When a review was written. The dates of its edits, its reply and the export itself change between exports.
DATE = re.compile(
    "(?!.*(?:updat|modif|edit|last|export|scrap|crawl|fetch|seen|added|repl|respon))"
    ".*(?:date|time|timestamp|created|posted|submitted|datum|fecha)(?:at|on|utc)?"
    "|published(?:at|on)?|at|day"
)
# The names that a report looks for, best first. DATE stays narrower, because ids are made from its column.
REVIEW_DATES = (
    re.compile(
        "(?!.*(?:updat|modif|edit))(?=.*(?:review|comment|feedback|post|publi|creat|submi|written))"
        ".*(?:date|time|at$|on$).*"
    ),
    re.compile("date|datetime|timestamp"),
    DATE,
    re.compile(
        ".*(?:date|time|datum|fecha|tarih|tanggal|дата|日期|时间|日時|投稿日|updated|modified).*|data|when|month|year"
    ),
)
OTHER_DATE = re.compile(
    ".*(?:repl|respon(?!sedate)|answer|export|scrap|crawl|fetch|seen|added|birth|join|since|version).*"
)
_GROUP = (
    "(?:location)?(?:product|item|app|book|movie|film|game|course|hotel|business|restaurant|company|shop|store|branch"
    "|place|listing|airline|produkt|produit|producto|produto|prodotto|urun|tienda|filiale|товар|产品|商品|酒店)"
)
GROUPS = (
    re.compile(f"{_GROUP}(?:name|title|adi|名称|名)?"),
    re.compile(f"{_GROUP}(?:u?u?id|code|address)|asins?|sku|packagename"),
    re.compile("(?:im|app|reviewcreated|software|firmware)?version(?:name|label|string)?"),
    re.compile("(?:product)?(?:group|model|brand|category|department|seller|location|platform|channel)(?:name)?"),
)
GROUP_OR_SCORE = re.compile("location")  # hotel sites ask guests to score it
RATING = re.compile(
    "(?:attributes|reviews?|reviewer|user|customer|im|overall|five)?(?:stars?|ratings?|score|overall){1,2}"
    "(?:label|value|published)?|note|puan|estrellas|sterne"
)
LABEL = re.compile("(?:labels?|sentiment){1,2}")
LABEL_NAME = re.compile("label(?:text|name|str|string)")  # spells out the number in `label`
LIKELY_LABEL = re.compile(".+sentiment|polarity|class|classindex|target|liked|votedup")


def key(name: str) -> str:
    """The same for `reviews.text`, `Reviews Text` and `reviewsText`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name))).casefold()


def _inner_key(name: str) -> str:
    return key(_WRAPPER.sub("", name, count=1))


def is_text_name(cell: str) -> bool:
    return len(cell) < 60 and bool(TEXT.fullmatch(_inner_key(cell)))


def is_single_column_name(cell: str) -> bool:
    return is_text_name(cell) or (len(cell) < 40 and bool(SINGLE_COLUMN_TEXT.fullmatch(key(cell))))


def is_question(name: str) -> bool:
    """Whether a column is named by a survey's wording, as forms name theirs."""
    return "?" in name or "？" in name or len(name.split()) >= 6


def matching(pattern: re.Pattern[str], columns: Iterable[str]) -> list[str]:
    return [name for name in columns if pattern.fullmatch(_inner_key(name))]
