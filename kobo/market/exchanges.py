"""Which exchange a symbol trades on. Exchanges go by their names in exchange_calendars."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from kobo.records.symbol_spellings import spellings_of
from kobo.settings.exchanges import CURRENCIES

US_SHARES = "XNYS"
ROUND_THE_CLOCK = "24/7"
_FUTURES = "CMES"

# The suffixes, mostly Yahoo's, and the indexes of each exchange. One that has no calendar of its own stands
# with another that keeps its hours, as Shenzhen does with Shanghai.
_MARKS = {
    US_SHARES: ".US .OQ .PK .OB .NYSE .NASDAQ .AMEX .ARCA .XNYS .XNAS .WS .WT .RT .UN",
    "XTSE": ".TO .V .CN .NE .TSX ^GSPTSE ^TSX",
    "XMEX": ".MX ^MXX",
    "BVMF": ".SA ^BVSP",
    "XBUE": ".BA ^MERV",
    "XSGO": ".SN ^IPSA",
    "XBOG": ".CL",
    "XLIM": ".LM",
    "XLON": ".L .IL .UK .LN .LON .LSE ^FTSE ^FTMC ^FTAS ^FTLC ^FTAI ^UKX ^BUK100P",
    "XDUB": ".IR ^ISEQ",
    "XPAR": ".PA .NX ^FCHI ^CAC ^SBF120 ^N100",
    "XAMS": ".AS ^AEX",
    "XBRU": ".BR ^BFX",
    "XLIS": ".LS",
    "XMAD": ".MC ^IBEX",
    "XMIL": ".MI",
    "XETR": ".DE ^GDAXI ^DAX ^MDAXI ^SDAXI ^TECDAX ^STOXX ^STOXX50E",
    "XFRA": ".F",
    "XDUS": ".DU",
    "XHAM": ".HM .HA .MU .BE",
    "XSTU": ".SG",
    "XSWX": ".SW ^SSMI",
    "XWBO": ".VI ^ATX",
    "XSTO": ".ST ^OMX ^OMXSPI",
    "XCSE": ".CO ^OMXC25",
    "XHEL": ".HE ^OMXH25",
    "XOSL": ".OL",
    "XICE": ".IC",
    "XTAL": ".TL",
    "XRIS": ".RG",
    "XLIT": ".VS",
    "XWAR": ".WA",
    "XPRA": ".PR",
    "XBUD": ".BD",
    "XBSE": ".RO",
    "ASEX": ".AT",
    "XIST": ".IS",
    "XMOS": ".ME",
    "XTAE": ".TA",
    "XSAU": ".SR .SAU",
    "XJSE": ".JO",
    "XBOM": ".BO .NS .BSE .NSE ^BSESN ^NSEI ^NSEBANK ^CNXIT ^INDIAVIX",
    "XKAR": ".KA",
    "XHKG": ".HK .HKG .HKEX ^HSI ^HSCE ^HSCC ^HSTECH",
    "XSHG": ".SS .SZ .SH .BJ ^SSEC",
    "XTAI": ".TW .TWO ^TWII",
    "XTKS": ".T .JP .TYO ^N225 ^NKX ^TOPX",
    "XKRX": ".KS .KQ ^KS11 ^KS200 ^KQ11",
    "XSES": ".SI ^STI",
    "XKLS": ".KL ^KLSE",
    "XBKK": ".BK",
    "XIDX": ".JK ^JKSE",
    "XPHS": ".PS",
    "XASX": ".AX .XA .ASX ^AXJO ^AORD ^AXKO",
    "XNZE": ".NZ ^NZ50",
    _FUTURES: ".CME .CBT .CMX .NYM",
    "IEPA": ".NYB",
    # These futures stop trading hours before the time that their exchange's calendar gives.
    "America/Chicago 19:00-13:20": "ZC=F ZS=F ZW=F ZM=F ZL=F ZO=F ZR=F KE=F",
    "America/Chicago 08:30-13:05": "LE=F HE=F GF=F",
    "America/New_York 04:15-13:30": "KC=F",
    "America/New_York 04:45-13:30": "CC=F",
    "America/New_York 03:30-13:00": "SB=F",
    "America/New_York 21:00-14:20": "CT=F",
    "America/New_York 08:00-14:00": "OJ=F",
}
_EXCHANGE_OF_MARK = {mark: exchange for exchange, marks in _MARKS.items() for mark in marks.split()}
_US_INDEX = re.compile(
    r"\^(GSPC|SPX.*|SP\d.*|XSP|OEX|MID|SML|DJ([IATU]|US.*)|DWCF|IXIC|ND[XQ].*|NBI|RU[TIA]|W5000|NYA|XAX|SOX"
    r"|BKX|XAU|HUI|XOI|OSX|V?VIX.*|VX[NDO]|RVX|OVX|GVZ|SKEW|TNX|TYX|FVX|IRX)"
)
_MONEY = (
    "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|CNH|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|CZK|HUF|TRY|ZAR|MXN|BRL|RUB|ILS"
)
_CURRENCY_PAIR = re.compile(rf".+=X|({_MONEY}|XAU|XAG)[-/_.]?({_MONEY})")
# With no mark between them the coin needs three letters, which makes it longer than any US ticker.
_COIN_PAIR = re.compile(rf"([A-Z0-9]+[-/_]|[A-Z0-9]{{3,}})({_MONEY}|USDT|USDC|BTC|ETH)")
# LSE:VOD, VOD.L, or VOD LN Equity.
_VENUE = re.compile(r"([A-Z]+):.+|.+\.([A-Z]+)|\S+ ([A-Z]{2})(?: EQUITY)?")
_US_CLASS = re.compile(r"(PR)?[A-Z]")
_US_PREFERRED = re.compile(r"[A-Z]+\.PR\.[A-Z]")
# A bare number, an index, or a future such as /ES or FDAX1!.
_NO_US_TICKER = re.compile(r"\d+|[\^/].+|.+!")
# They quote in pence, cents, agorot and fils, which downloads mix with pounds, rand, shekels and dinars.
_MINOR_UNIT_EXCHANGES, _KUWAIT = ("XLON", "XJSE", "XTAE"), ".KW"


def exchange_of(symbol: str, stated: Mapping[str, str]) -> str | None:
    """The exchange that `market.exchanges` states, or else the one that the symbol shows.

    A plain ticker is a US share. None means that the symbol is from elsewhere, and does not show where.
    """
    # A whole symbol outranks a pattern, and a longer pattern a shorter one.
    for pattern in sorted(stated, key=lambda each: ("*" in each, -len(each))):
        if any(fnmatchcase(each, pattern.upper()) for each in spellings_of(symbol)):
            return stated[pattern]
    # Reuters starts an index with a full stop.
    symbol = re.sub(r"^\.", "^", symbol)
    if _US_PREFERRED.fullmatch(symbol):
        return US_SHARES
    if symbol in _EXCHANGE_OF_MARK:
        return _EXCHANGE_OF_MARK[symbol]
    if _CURRENCY_PAIR.fullmatch(symbol.rpartition(":")[2]):
        return CURRENCIES
    if _COIN_PAIR.fullmatch(symbol.rpartition(":")[2]):
        return ROUND_THE_CLOCK
    if symbol.endswith("=F"):
        return _FUTURES
    if found := _VENUE.fullmatch(symbol):
        venue = next(filter(None, found.groups()))
        return _EXCHANGE_OF_MARK.get(f".{venue}", US_SHARES if _US_CLASS.fullmatch(venue) else None)
    return None if _NO_US_TICKER.fullmatch(symbol) and not _US_INDEX.fullmatch(symbol) else US_SHARES


def has_known_suffix(symbol: str) -> bool:
    return "." in symbol and f".{symbol.rpartition('.')[2]}" in _EXCHANGE_OF_MARK


def has_minor_unit(symbol: str, exchange: str | None) -> bool:
    return exchange in _MINOR_UNIT_EXCHANGES or symbol.endswith(_KUWAIT)


def how_to_state_exchange(symbol: str) -> str:
    """A sentence that says how to state a symbol's exchange."""
    return (
        f'State its exchange under [market.exchanges] in kobo.toml, as in "{symbol}" = "XHKG" '
        'or "Asia/Qatar 09:30-13:15".'
    )
