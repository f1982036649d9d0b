"""The words that error messages are made of, and the words in which people retell them."""

import re

# Any error may have these, so they say what kind of thing went wrong and never to what.
_STOCK = """
abort access address allow argument arg assert assertion attribute available bad bool broken build bytes call
callable cause char class close code column command compile complete config configure connect connection
convert declare default define definition deny dependency dict directory distribution empty equal err errno
error exception execute exist exit expect fail failure false fatal fault field file find float folder format
found function given git illegal import index input install instance int integer invalid item key length lib
line list load locate match member message method miss module name nil none nonetype null number object occur
open operand operation option output package parameter parse path pathspec permission positional process
program property provide raise range read receive reference refuse request require requirement resolve
response return run satisfy script segmentation self source specify state status stop str string support
symbol syntax target test throw true tuple type unable undeclared undefined unexpected unknown unrecognized
unsupported usage use valid value variable version warning write
"""
STOCK = _STOCK.split()

# A message that matches the first pattern of a pair can be retold in the words of the second.
RETELLINGS = [
    (re.compile(message, re.IGNORECASE), re.compile(retold, re.IGNORECASE))
    for message, retold in (
        (
            r"no module named|find (?:module|package|crate)|module not found|no required module"
            r"|unresolved import|NoClassDefFound|ClassNotFound|package \S+ does not exist|load such file",
            r"(?:not|n't|never) (?:\w+ )?(?:installed|importable|found|available|on the \w*path)|missing"
            r"|lacks|(?:not|n't|unable to|fails? to) (?:be )?(?:import|find|resolve|load|require)"
            r"|import\w* (?:\S+ )?(?:fails|failed|error)|Module ?Not ?Found(?:Error)?|ImportError"
            r"|has no(?! attr)|没有?安?装|未安装|找不到|缺少|导入失败",
        ),
        (
            r"command not found|: not found|is not recognized",
            r"(?:not|n't) (?:\w+ )?(?:installed|found|available|exist|on (?:the )?\$?PATH)|missing"
            r"|there is no|has no|没有?安?装|未安装|找不到|不存在",
        ),
        (
            r"no such|not exist|not found|ENOENT|n't open|no matching|could not find|unable to locate"
            r"|missing script|no rule to make|did not match any|no matches found",
            r"(?:not|n't|never) (?:\w+ )?(?:exists?|found|find|there|created|generated|published|available)"
            r"|missing|lacks|there is no|has no(?! attr)|no such|no matching|ENOENT|找不到|不存在|缺少|没有",
        ),
        (
            r"has no attribute|cannot import name|not defined|undefined|undeclared"
            r"|cannot find (?:name|symbol)|unexpected keyword|not a function|no exported member"
            r"|no method named|cannot find \w+ `",
            r"removed|dropped|renamed|no longer|(?:has|have|is) no\b|lacks|missing|undefined|unresolved"
            r"|undeclared|(?:not|n't) (?:\w+ )?(?:exist|have|defined|declared|available|exported|imported"
            r"|linked|import|find|accept)|没有|未定义|移除|删除|不存在|找不到",
        ),
        (
            r"NoneType|of (?:undefined|null)|NullPointer|nil pointer|nil map|for nil",
            r"\b(?:None|null|nil|undefined|uninitiali[sz]ed)\b|为空|空指针",
        ),
        (
            r"permission denied|EACCES|EPERM|not permitted|access (?:is )?denied",
            r"permission|(?:not|n't) (?:executable|writable|readable|allowed)|chmod|sudo|权限",
        ),
        (
            r"connection refused|ECONNREFUSED|(?:not|n't|failed to) connect",
            r"refus|(?:not|n't) (?:running|up|started|listening|reachable|connect|reach)|is down|连不上|拒绝"
            r"|没启动",
        ),
        (r"already in use|EADDRINUSE|already allocated", r"in use|taken|busy|occupied|still listening|占用"),
        (r"KeyError|environment variable", r"(?:not|n't|must be) set|unset|missing|未设置|缺少|找不到"),
        (r"timed out|timeout|ETIMEDOUT|deadline exceeded", r"time[sd]? ?out|hangs?\b|超时"),
        (
            r"out of memory|OutOfMemory|MemoryError|heap space|^Killed",
            r"\bOOM|out of memory|(?:runs?|ran) out of|heap|内存",
        ),
        (r"segmentation (?:fault|violation)|SIGSEGV", r"segfault|SIGSEGV|段错误"),
        (
            r"already exists|file exists|duplicate key|unique constraint",
            r"already (?:exist|there)|stale|duplicate|twice|已存在|重复",
        ),
    )
]

# A text that has one of these is about something that went wrong.
TROUBLE = re.compile(
    r"error|exception|fail|crash|panic"
    r"|\b(?:raise|throw|threw|die[sd]|breaks?\b|broke|complain|reject|refus|abort|flak|blows up"
    r"|choke|hangs?\b|deadlock|ends in)|报错|错误|失败|异常|崩溃",
    re.IGNORECASE,
)

# Classes of error that have too many causes to identify one.
COMMON_CLASSES = re.compile(
    r"(?:Assertion|AssertionFailed|Attribute|Import|Index|Key|ModuleNotFound|Name|OS|IO|Runtime|Syntax|Type|Value"
    r"|Reference|Range|FileNotFound|Permission|Lookup|Operational|Programming|NullPointer|Illegal\w+|NoMethod"
    r"|Command|CalledProcess|NotImplemented|HTTP|Validation|Connection|Timeout)?(?:Error|Exception)|panic"
)

# What a test framework or a runtime says of every failure.
FRAMEWORK_WORDING = re.compile(
    r"assertion `left .= right` failed|expect\(.*|Expected values to be .*|^False is not true"
    r"|^True is not false|called `\w+::\w+\(\)` on an? `\w+` value|^assert (?:not )?(?:False|None)$"
    r"|line <n>,? col(?:umn)? <n>(?: \(char <n>\))?"
)
