"""Words that say nothing about a text's subject."""

import re

_ENGLISH = """
a about above after again against all also am an and any are aren as at be because been before being below
between both but by can cannot could couldn d did didn do does doesn doing don during each either else etc
ever few for from further had hadn has hasn have haven having he her here hers him his how however i if in
into is isn it its itself just ll m may me might more most much must my myself neither no nor not of on onto
or other our ours over own per re s same shall she should shouldn since so some such t than that the their
theirs them then there these they this those through to too under until upon us ve very via was wasn we were
weren what when where whether which while who whom whose why will with within without won would wouldn yet you
your yours
"""
ENGLISH = frozenset(_ENGLISH.split())

_CHINESE = """
为什么 怎么样 是不是 有没有 能不能 要不要 可不可以 什么 怎么 怎样 如何 哪里 哪些 哪个 这个 那个 这些 那些
这样 那样 这里 那里 一下 一个 一些 我们 你们 他们 帮我 看看 可以 应该 但是 因为 所以 如果 然后 还是 或者
已经 就是 的 了 吗 呢 吧 啊 呀 嘛 我 你 把 这 那
"""
# Chinese has no spaces, so these cut a run of characters: a pair that straddles one would be noise.
CHINESE = re.compile("|".join(_CHINESE.split()))
