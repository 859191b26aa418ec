package soap

import (
	"context"
	"fmt"

	"github.com/mcpgov/mcpgov/internal/source"
)

// maxExpansion is how many bytes a response may gain by what it says once and means
// many times, such as an element that is referred to, beyond twice its own size.
const maxExpansion = 16 << 20

// An expansion bounds what a response gains in being read, and has room made for it.
type expansion struct {
	ctx    context.Context
	memory source.Memory
	// base is what the response takes as it is.
	base                    int64
	gained, reserved, limit int
	// err is why the reading has stopped.
	err error
}

// fail stops the reading. The error must quote nothing of the response.
func (e *expansion) fail(err error) {
	if e.err == nil {
		e.err = source.Unreadable(err.Error())
	}
}

// expand reports whether the response may gain so many bytes.
func (e *expansion) expand(bytes int) bool {
	if e.gained += bytes; e.gained > e.limit {
		e.fail(fmt.Errorf("the response would grow by more than %d MiB if all that it refers to were written out", e.limit>>20))
	}
	if e.err == nil && e.gained > e.reserved {
		e.reserved = min(2*e.gained, e.limit)
		e.err = e.memory.Reserve(e.ctx, e.base+decodedCopies*int64(e.reserved))
	}
	return e.err == nil
}
