"""The values that flow through a run: items, then reviews, then verdicts."""

from widedeep.records.items import ALONE as ALONE
from widedeep.records.items import NOTE as NOTE
from widedeep.records.items import ORIGINAL as ORIGINAL
from widedeep.records.items import SET_REFERENCE as SET_REFERENCE
from widedeep.records.items import TASKS as TASKS
from widedeep.records.items import TEXTS_MISSING as TEXTS_MISSING
from widedeep.records.items import AnyItem as AnyItem
from widedeep.records.items import Item as Item
from widedeep.records.items import Pair as Pair
from widedeep.records.items import Turn as Turn
from widedeep.records.items import has_texts as has_texts
from widedeep.records.items import is_alone as is_alone
from widedeep.records.items import is_shuffled as is_shuffled
from widedeep.records.items import paragraphs as paragraphs
from widedeep.records.items import turns_of as turns_of
from widedeep.records.outcomes import DECIMALS as DECIMALS
from widedeep.records.outcomes import HIGHEST_SCORE as HIGHEST_SCORE
from widedeep.records.outcomes import LOWEST_SCORE as LOWEST_SCORE
from widedeep.records.outcomes import MIRRORED as MIRRORED
from widedeep.records.outcomes import ORDERS as ORDERS
from widedeep.records.outcomes import OUTCOMES as OUTCOMES
from widedeep.records.outcomes import ROUNDING_ERROR as ROUNDING_ERROR
from widedeep.records.outcomes import SCALES as SCALES
from widedeep.records.outcomes import SIGN as SIGN
from widedeep.records.outcomes import GradeScale as GradeScale
from widedeep.records.outcomes import Number as Number
from widedeep.records.outcomes import Order as Order
from widedeep.records.outcomes import Outcome as Outcome
from widedeep.records.outcomes import majority as majority
from widedeep.records.outcomes import outcome_of as outcome_of
from widedeep.records.outcomes import plurality as plurality
from widedeep.records.reviews import OK as OK
from widedeep.records.reviews import Ballot as Ballot
from widedeep.records.reviews import Review as Review
from widedeep.records.reviews import Seat as Seat
from widedeep.records.reviews import Usage as Usage
from widedeep.records.reviews import Verdict as Verdict
from widedeep.records.reviews import ballot as ballot
from widedeep.records.reviews import by_pair as by_pair
from widedeep.records.reviews import by_seat as by_seat
from widedeep.records.reviews import grouped as grouped
from widedeep.records.reviews import margin as margin

# A plug-in's identity holds the full name of any class that it keeps, and so does a pickle.
for _record in (Turn, Pair, Item, Usage, Seat, Review, Verdict, Ballot):
    _record.__module__ = __name__
