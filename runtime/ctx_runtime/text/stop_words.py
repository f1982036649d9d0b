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

# A small store cannot tell that these are common, so they count for less in a query. They are still indexed.
_EVERYDAY = """
able actually add ago ahead almost already alright always another answer anybody anyone anything anyway
anywhere apparently around ask away back bad basically begin best better bit break bring call care case
certain change check class clear code come consider continue copy correct couple create current day decide
definitely describe detail difference different done down draft easy edit else end enough even eventually
every everybody everyone everything exactly example exist expect explain fact far feel figure find fine finish
first five fix follow forget four function get give go going gone good got great guess half hand handle happen
hard hello help helper hey hi hmm honestly hope idea implement include inside instead issue keep kind know
last later least leave less let like likely line little long look lot love made main make many matter maybe
mean method mind minute moment month morning move name near need never new next nice nobody normal nothing
notice now number off often oh ok okay old once one only open otherwise out part people perhaps person pick
place please point possible pretty probably problem project proper put question quick quite rather read ready
real really reason recent remember rename result return right run said say second see seem send set several
short show side simple simplify simply small somebody someone something sometimes somewhere soon sorry sound
start stay step still stop stuff suggest suppose sure take talk team tell ten thank thing think thought three
time today together told tomorrow took top tried true try turn two understand unless up update use used useful
usual value variable wait want way week weird well went whatever whole wonder word work write wrong yeah year
yes yesterday
app application attribute error exception fail file found given lib library module object occurred py python
raise self src traceback unexpected
"""
EVERYDAY_ENGLISH = _EVERYDAY.split()

_EVERYDAY_CHINESE = """
今天 昨天 明天 现在 刚才 之前 之后 以后 时候 问题 东西 地方 情况 意思 觉得 知道 需要 使用 进行 出现 发现
没有 不是 不要 不能 不会 还有 可能 一直 一样 一点 一次 两个 几个 多少 直接 继续 帮忙 谢谢 麻烦 解释 区别
代码 函数 变量 方法 项目 功能 系统 修改 添加 增加 改成 处理 实现 检查 结果 提示 开始 最后 里面 上面 下面
不 在 是 有 会 要 能 就 都 也 还 又 再 和 与 给 对 到 个 一 人 上 下 用 看 说 想 去 来 很 太 多 里 得 着 过
"""
EVERYDAY_CHINESE = _EVERYDAY_CHINESE.split()

# Words that turn up in prompts about any part of any program.
_SHOP_TALK = """
block button component data delete event field form hour item length list loop message model page product
range remove screen string table text title type user view
页面 按钮 用户 数据 列表 字段 类型 组件 显示 文件 模式 内容
"""
SHOP_TALK = _SHOP_TALK.split()
