package sqltext

// Word identifies a known keyword or name. Zero is any other word.
type Word uint16

// The known words.
const (
	_ Word = iota
	KwAbort
	KwAll
	KwAlter
	KwAlterReplicationSlot
	KwAnalyse
	KwAnalyze
	KwAnd
	KwAny
	KwArray
	KwAs
	KwAsc
	KwAt
	KwAtomic
	KwBaseBackup
	KwBegin
	KwBetween
	KwBoth
	KwBy
	KwCall
	KwCase
	KwCast
	KwCheckpoint
	KwClose
	KwCluster
	KwCollate
	KwComment
	KwCommit
	KwConflict
	KwCopy
	KwCount
	KwCreate
	KwCreateReplicationSlot
	KwCross
	KwCurrent
	KwCurrentCatalog
	KwCurrentDate
	KwCurrentRole
	KwCurrentSchema
	KwCurrentTime
	KwCurrentTimestamp
	KwCurrentUser
	KwCursor
	KwDeallocate
	KwDeclare
	KwDefault
	KwDelete
	KwDesc
	KwDiscard
	KwDistinct
	KwDo
	KwDrop
	KwDropReplicationSlot
	KwElse
	KwEnd
	KwEscape
	KwExcept
	KwExecute
	KwExists
	KwExplain
	KwExtract
	KwFalse
	KwFetch
	KwFilter
	KwFor
	KwFrom
	KwFull
	KwFunction
	KwGrant
	KwGroup
	KwHaving
	KwIdentifySystem
	KwIlike
	KwImport
	KwIn
	KwInner
	KwInsert
	KwIntersect
	KwInterval
	KwInto
	KwIs
	KwIsnull
	KwJoin
	KwKey
	KwLanguage
	KwLateral
	KwLeading
	KwLeft
	KwLike
	KwLimit
	KwListen
	KwLoad
	KwLocaltime
	KwLocaltimestamp
	KwLock
	KwLoop
	KwMerge
	KwMove
	KwNatural
	KwNot
	KwNotify
	KwNotnull
	KwNull
	KwOf
	KwOffset
	KwOn
	KwOnly
	KwOperator
	KwOr
	KwOrder
	KwOuter
	KwOver
	KwPerform
	KwPrecision
	KwPrepare
	KwPrepared
	KwProcedure
	KwProgram
	KwReadReplicationSlot
	KwReassign
	KwRecursive
	KwRefresh
	KwReindex
	KwRelease
	KwReset
	KwReturning
	KwRevoke
	KwRight
	KwRollback
	KwRow
	KwSavepoint
	KwSecurity
	KwSelect
	KwSessionUser
	KwSet
	KwShow
	KwSimilar
	KwSome
	KwStart
	KwStartReplication
	KwStdin
	KwSum
	KwSymmetric
	KwTable
	KwThen
	KwTime
	KwTimelineHistory
	KwTo
	KwTrailing
	KwTransaction
	KwTrue
	KwTruncate
	KwUescape
	KwUnion
	KwUnknown
	KwUnlisten
	KwUpdate
	KwUploadManifest
	KwUser
	KwUsing
	KwVacuum
	KwValues
	KwVarying
	KwVerbose
	KwWhen
	KwWhere
	KwWindow
	KwWith
	KwWithin
	KwWithout
	KwZone
)

var wordNames = [...]string{
	KwAbort:                 "abort",
	KwAll:                   "all",
	KwAlter:                 "alter",
	KwAlterReplicationSlot:  "alter_replication_slot",
	KwAnalyse:               "analyse",
	KwAnalyze:               "analyze",
	KwAnd:                   "and",
	KwAny:                   "any",
	KwArray:                 "array",
	KwAs:                    "as",
	KwAsc:                   "asc",
	KwAt:                    "at",
	KwAtomic:                "atomic",
	KwBaseBackup:            "base_backup",
	KwBegin:                 "begin",
	KwBetween:               "between",
	KwBoth:                  "both",
	KwBy:                    "by",
	KwCall:                  "call",
	KwCase:                  "case",
	KwCast:                  "cast",
	KwCheckpoint:            "checkpoint",
	KwClose:                 "close",
	KwCluster:               "cluster",
	KwCollate:               "collate",
	KwComment:               "comment",
	KwCommit:                "commit",
	KwConflict:              "conflict",
	KwCopy:                  "copy",
	KwCount:                 "count",
	KwCreate:                "create",
	KwCreateReplicationSlot: "create_replication_slot",
	KwCross:                 "cross",
	KwCurrent:               "current",
	KwCurrentCatalog:        "current_catalog",
	KwCurrentDate:           "current_date",
	KwCurrentRole:           "current_role",
	KwCurrentSchema:         "current_schema",
	KwCurrentTime:           "current_time",
	KwCurrentTimestamp:      "current_timestamp",
	KwCurrentUser:           "current_user",
	KwCursor:                "cursor",
	KwDeallocate:            "deallocate",
	KwDeclare:               "declare",
	KwDefault:               "default",
	KwDelete:                "delete",
	KwDesc:                  "desc",
	KwDiscard:               "discard",
	KwDistinct:              "distinct",
	KwDo:                    "do",
	KwDrop:                  "drop",
	KwDropReplicationSlot:   "drop_replication_slot",
	KwElse:                  "else",
	KwEnd:                   "end",
	KwEscape:                "escape",
	KwExcept:                "except",
	KwExecute:               "execute",
	KwExists:                "exists",
	KwExplain:               "explain",
	KwExtract:               "extract",
	KwFalse:                 "false",
	KwFetch:                 "fetch",
	KwFilter:                "filter",
	KwFor:                   "for",
	KwFrom:                  "from",
	KwFull:                  "full",
	KwFunction:              "function",
	KwGrant:                 "grant",
	KwGroup:                 "group",
	KwHaving:                "having",
	KwIdentifySystem:        "identify_system",
	KwIlike:                 "ilike",
	KwImport:                "import",
	KwIn:                    "in",
	KwInner:                 "inner",
	KwInsert:                "insert",
	KwIntersect:             "intersect",
	KwInterval:              "interval",
	KwInto:                  "into",
	KwIs:                    "is",
	KwIsnull:                "isnull",
	KwJoin:                  "join",
	KwKey:                   "key",
	KwLanguage:              "language",
	KwLateral:               "lateral",
	KwLeading:               "leading",
	KwLeft:                  "left",
	KwLike:                  "like",
	KwLimit:                 "limit",
	KwListen:                "listen",
	KwLoad:                  "load",
	KwLocaltime:             "localtime",
	KwLocaltimestamp:        "localtimestamp",
	KwLock:                  "lock",
	KwLoop:                  "loop",
	KwMerge:                 "merge",
	KwMove:                  "move",
	KwNatural:               "natural",
	KwNot:                   "not",
	KwNotify:                "notify",
	KwNotnull:               "notnull",
	KwNull:                  "null",
	KwOf:                    "of",
	KwOffset:                "offset",
	KwOn:                    "on",
	KwOnly:                  "only",
	KwOperator:              "operator",
	KwOr:                    "or",
	KwOrder:                 "order",
	KwOuter:                 "outer",
	KwOver:                  "over",
	KwPerform:               "perform",
	KwPrecision:             "precision",
	KwPrepare:               "prepare",
	KwPrepared:              "prepared",
	KwProcedure:             "procedure",
	KwProgram:               "program",
	KwReadReplicationSlot:   "read_replication_slot",
	KwReassign:              "reassign",
	KwRecursive:             "recursive",
	KwRefresh:               "refresh",
	KwReindex:               "reindex",
	KwRelease:               "release",
	KwReset:                 "reset",
	KwReturning:             "returning",
	KwRevoke:                "revoke",
	KwRight:                 "right",
	KwRollback:              "rollback",
	KwRow:                   "row",
	KwSavepoint:             "savepoint",
	KwSecurity:              "security",
	KwSelect:                "select",
	KwSessionUser:           "session_user",
	KwSet:                   "set",
	KwShow:                  "show",
	KwSimilar:               "similar",
	KwSome:                  "some",
	KwStart:                 "start",
	KwStartReplication:      "start_replication",
	KwStdin:                 "stdin",
	KwSum:                   "sum",
	KwSymmetric:             "symmetric",
	KwTable:                 "table",
	KwThen:                  "then",
	KwTime:                  "time",
	KwTimelineHistory:       "timeline_history",
	KwTo:                    "to",
	KwTrailing:              "trailing",
	KwTransaction:           "transaction",
	KwTrue:                  "true",
	KwTruncate:              "truncate",
	KwUescape:               "uescape",
	KwUnion:                 "union",
	KwUnknown:               "unknown",
	KwUnlisten:              "unlisten",
	KwUpdate:                "update",
	KwUploadManifest:        "upload_manifest",
	KwUser:                  "user",
	KwUsing:                 "using",
	KwVacuum:                "vacuum",
	KwValues:                "values",
	KwVarying:               "varying",
	KwVerbose:               "verbose",
	KwWhen:                  "when",
	KwWhere:                 "where",
	KwWindow:                "window",
	KwWith:                  "with",
	KwWithin:                "within",
	KwWithout:               "without",
	KwZone:                  "zone",
}

// Words is one more than the highest [Word].
const Words = Word(len(wordNames))

// String returns the word in lower case.
func (w Word) String() string { return wordNames[w] }

// wordTable is an open-addressed hash table, sparse enough that most other
// words land on an empty slot. wordHeads holds each word's [headOf].
var wordTable, wordHeads = func() (table [wordTableSize]Word, heads [Words]uint64) {
	for word := Word(1); word < Words; word++ {
		name := []byte(word.String())
		heads[word] = headOf(eightBytesAt(name, 0), len(name))
		slot := wordSlot(heads[word], name)
		for table[slot] != 0 {
			slot = (slot + 1) % wordTableSize
		}
		table[slot] = word
	}
	return table, heads
}()

const (
	wordTableBits = 13
	wordTableSize = 1 << wordTableBits
)

// headOf returns the first eight bytes of a word of some size, in one letter
// case. It tells all shorter names apart.
func headOf(first uint64, size int) uint64 {
	return (first | 0x20*everyByte) &^ (^uint64(0) << (8 * uint(size)))
}

func wordSlot(head uint64, word []byte) uint64 {
	return (head + uint64(len(word))) * 0x9E3779B97F4A7C15 >> (64 - wordTableBits)
}

// lookUpWord may take a byte that no name holds for one that does.
func lookUpWord(word []byte) Word { return lookUpHead(headOf(eightBytesAt(word, 0), len(word)), word) }

func lookUpHead(head uint64, word []byte) Word {
	for slot := wordSlot(head, word); ; slot = (slot + 1) % wordTableSize {
		found := wordTable[slot]
		if found == 0 || wordHeads[found] == head && (len(word) < 8 || EqualFold(word, wordNames[found])) {
			return found
		}
	}
}

// EqualFold reports whether word is lower in any letter case of ASCII.
func EqualFold(word []byte, lower string) bool {
	if len(word) != len(lower) {
		return false
	}
	for i, b := range word {
		if lowerASCII(b) != lower[i] {
			return false
		}
	}
	return true
}
