// Package problem holds the ways in which an administrative call is refused.
//
// Every service reports refusals with these values, so one errors.Is or
// errors.As serves them all. A refused call changes nothing.
package problem

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var (
	// ErrForbidden means that the actor's roles or scope do not allow the call.
	ErrForbidden = errors.New("forbidden")
	// ErrNotFound means that the object does not exist, or is not the actor's to know of.
	ErrNotFound = errors.New("not found")
	// ErrExists means that the name is taken.
	ErrExists = errors.New("already exists")
	// ErrStale means that the change was made from a version that is no longer current.
	ErrStale = errors.New("stale version")
	// ErrInUse means that something still refers to the object. The error names it.
	ErrInUse = errors.New("in use")
)

// A Problem is one thing wrong with one field of a value.
type Problem struct {
	// Path locates the field in the value's JSON form, as in
	// "mappings[0].target". It is empty when the value as a whole is wrong.
	Path string `json:"path"`
	// Message says what is wrong and what would be accepted.
	Message string `json:"message"`
}

func (p Problem) String() string {
	if p.Path == "" {
		return p.Message
	}
	return p.Path + ": " + p.Message
}

// A List is the error for an invalid value. It holds every problem, not only
// the first, up to [MaxListed]. Past that, its methods keep one more entry, which
// says how many others there are.
type List []Problem

// MaxListed is the most problems that a [List] describes.
const MaxListed = 100

// maxText is how many bytes of a path or a message are kept, since either may repeat the input.
const maxText = 4096

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, p := range l {
		lines[i] = p.String()
	}
	return strings.Join(lines, "; ")
}

// Addf adds a problem with the field at path.
func (l *List) Addf(path, format string, args ...any) {
	if len(*l) >= MaxListed {
		l.count(1)
		return
	}
	*l = append(*l, Problem{Path: clip(path), Message: clip(fmt.Sprintf(format, args...))})
}

func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "…"
}

const othersPrefix, othersSuffix = "and ", " more not listed"

// count adds to the number of problems that are not listed.
func (l *List) count(more int) {
	listed, others := l.split()
	listed = append(listed, Problem{Message: othersPrefix + strconv.Itoa(others+more) + othersSuffix})
	*l = listed
}

// split takes off the entry that counts the problems which are not listed, if there is one.
func (l List) split() (listed List, others int) {
	if last := len(l) - 1; last >= MaxListed {
		number := strings.TrimSuffix(strings.TrimPrefix(l[last].Message, othersPrefix), othersSuffix)
		if others, err := strconv.Atoi(number); err == nil {
			return l[:last], others
		}
	}
	return l, 0
}

// Add adds err as a problem with the field at path. If err is itself a List,
// its problems are added with their paths below that one. A nil err adds nothing.
func (l *List) Add(path string, err error) {
	if err == nil {
		return
	}
	nested, ok := errors.AsType[List](err)
	if !ok {
		nested = List{{Message: err.Error()}}
	}
	listed, others := nested.split()
	for _, p := range listed {
		l.Addf(join(path, p.Path), "%s", p.Message)
	}
	if others > 0 {
		l.count(others)
	}
}

// Err returns the list as an error, or nil if it is empty.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	return l
}

func join(parent, child string) string {
	if parent == "" || child == "" || child[0] == '[' {
		return parent + child
	}
	return parent + "." + child
}
