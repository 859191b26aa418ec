package ledger

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Report is what [Verify] found in an export.
type Report struct {
	Tenant string
	// Began is when the tenant's log began, and Sealed is the time of the export's checkpoint.
	Began, Sealed time.Time
	// Records and Changes count the audit records and the history entries that were verified.
	Records, Changes int
	// Adopted counts the records among them that were written without a ledger, and sealed as they were found.
	Adopted int
	// Withheld counts the records and changes of which the export has only a digest.
	Withheld int
	// Unsealed counts the records and changes that no checkpoint covers yet.
	Unsealed int
	// OldestUnsealed is the time of the oldest such record.
	OldestUnsealed time.Time
	// PrunedBefore is how far retention has come: records older than this may have been deleted. It is
	// zero if none may be missing.
	PrunedBefore time.Time
	// Extends counts the earlier checkpoints given to [Verify] that the log was found to extend. Ignored
	// counts those that none of the keys has signed.
	Extends, Ignored int
	// Findings are the first hundred things that are wrong, in the order of the log.
	Findings []Finding
}

// A Finding is something wrong with an export. It is the error that [Verify] returns.
type Finding struct {
	Fault Fault
	// ExecutionID names the record, or Revision the change, if the finding is about one.
	ExecutionID string
	Revision    int64
	// Line is the export's line that shows it, from one. It is zero for what is absent.
	Line int
	// Detail says what is wrong, if it is about no record or change.
	Detail string
}

// A Fault is a kind of finding.
type Fault string

// The faults.
const (
	Edited   Fault = "edited"
	Removed  Fault = "removed"
	Inserted Fault = "inserted"
	Moved    Fault = "moved"
	// Cut means that the export, or the log itself, lacks its end.
	Cut Fault = "cut"
	// Rewritten means that the log is not the one that was signed, as after a restore.
	Rewritten Fault = "rewritten"
)

func (f Finding) Error() string {
	var where string
	if f.Line > 0 {
		where = fmt.Sprintf("line %d: ", f.Line)
	}
	switch {
	case f.Detail != "":
		return where + f.Detail
	case f.ExecutionID != "":
		return fmt.Sprintf("%srecord %s was %s", where, printable(f.ExecutionID), f.Fault)
	case f.Revision != 0:
		return fmt.Sprintf("%sa change of revision %d was %s", where, f.Revision, f.Fault)
	}
	return fmt.Sprintf("%sa record or change with no valid ID was %s", where, f.Fault)
}

// printable quotes text that could pass for more of a report, or drive a terminal.
func printable(text string) string {
	if quoted := strconv.Quote(text); quoted[1:len(quoted)-1] != text || strings.Contains(text, " ") {
		return quoted
	}
	return text
}

// String returns the report as lines for a person.
func (r *Report) String() string {
	var b strings.Builder
	say := func(applies bool, format string, values ...any) {
		if applies {
			fmt.Fprintf(&b, format+"\n", values...)
		}
	}
	at := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	say(len(r.Findings) == 0, "The log of tenant %s is intact.", r.Tenant)
	say(len(r.Findings) > 0, "The log of tenant %s is NOT intact:", r.Tenant)
	for _, f := range r.Findings {
		say(true, "  %v", f)
	}
	say(len(r.Findings) == maxFindings, "  There may be more.")
	say(true, "Verified: %s and %s, sealed at %s in a log that began at %s.", count(r.Records, "record"), count(r.Changes, "change"), at(r.Sealed), at(r.Began))
	say(r.OldestUnsealed.IsZero(), "Not yet sealed: %d.", r.Unsealed)
	say(!r.OldestUnsealed.IsZero(), "Not yet sealed: %d, the oldest from %s.", r.Unsealed, at(r.OldestUnsealed))
	say(r.Adopted > 0, "Adopted: %s, written without a ledger and sealed as found.", count(r.Adopted, "record"))
	say(r.Withheld > 0, "Withheld from the exporter's role, and checked by digest: %d.", r.Withheld)
	say(!r.PrunedBefore.IsZero(), "Retention: records from before %s may have been deleted.", at(r.PrunedBefore))
	say(r.Extends > 0, "It extends %s.", count(r.Extends, "earlier checkpoint"))
	say(r.Ignored > 0, "Ignored: %s that none of the keys has signed.", count(r.Ignored, "checkpoint"))
	say(r.Extends == 0 && len(r.Findings) == 0, "Without an earlier checkpoint, a restore or a tail that was cut off would not show.")
	return b.String()
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
