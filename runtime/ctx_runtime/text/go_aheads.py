"""Recognise a prompt that only lets the agent go on, such as "yes", "continue" or "commit it".

It has no subject of its own, so whatever shares a word with it does so by accident.
"""

import re

_ENGLISH = """
y yes yeah yep yup ya n no nope ok okay k kk sure fine good great nice cool perfect excellent awesome right
correct exactly agreed agree approved approve confirm confirmed lgtm sgtm done thanks thank thx ty please pls
plz continue proceed resume go going on ahead carry keep next again retry try do does did make so start stop
wait commit push merge ship apply change changes work works looks sounds seems option step one first second
third both all everything rest a b c d the it its s that this those these them and then now just too also with
for to me you let lets us is i we can up alright 1 2 3 4 5 6 7 8 9
"""
_WORDS = frozenset(_ENGLISH.split())
_CHINESE = (
    "没问题|下一步|就这样|同意|确认|继续|接着|可以|提交|推送|合并|开始|执行|重试|再试|试试|一次|一下|谢谢|多谢|辛苦"
    "|收到|明白|没错|不用|不要|全部|这样|这个|代码|改动|修改|方案|然后|帮我|[好是对行嗯哦的了吧啊呀请你就都先并再做来去改选第个不一二三它把]"
)
_MOST_CHARS = 60


def is_go_ahead(prompt: str) -> bool:
    """True also for a prompt with no word in it. A digit may be a choice, but a number is a subject."""
    if len(prompt := prompt.strip()) > _MOST_CHARS:
        return False
    rest = prompt if prompt.isascii() else re.sub(_CHINESE, " ", prompt)
    return all(word in _WORDS for word in re.findall(r"\w+", rest.casefold()))
