package downstream

import (
	"io"
	"sync"
	"weak"
)

// minPooled is the size from which a buffer is worth using again.
const minPooled = 64 << 10

// bufferPool offers the buffers of large bodies for further replies, until the next
// collection. A [sync.Pool] would keep one alive for each processor, and the heap
// grows to twice what is alive.
type bufferPool struct {
	mu      sync.Mutex
	buffers []weak.Pointer[[]byte]
}

// take returns a buffer with room for size bytes, and not far more than was reserved for them.
func (s *bufferPool) take(size int) *[]byte {
	for size >= minPooled {
		buffer, more := s.pop()
		if !more {
			break
		}
		if buffer != nil && cap(*buffer) >= size && cap(*buffer) <= 2*size {
			return buffer
		}
	}
	return new(make([]byte, 0, size))
}

func (s *bufferPool) pop() (*[]byte, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.buffers) - 1
	if last < 0 {
		return nil, false
	}
	buffer := s.buffers[last].Value()
	s.buffers = s.buffers[:last]
	return buffer, true
}

func (s *bufferPool) give(buffer *[]byte) {
	if buffer == nil || cap(*buffer) < minPooled {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.buffers = append(s.buffers, weak.Make(buffer))
}

// readInto is [io.ReadAll] into an empty buffer, which need not be large enough: a
// host's transport may have changed the body and left its length.
func readInto(body []byte, r io.Reader) ([]byte, error) {
	for len(body) < cap(body) {
		n, err := r.Read(body[len(body):cap(body)])
		if body = body[:len(body)+n]; err == io.EOF {
			return body, nil
		} else if err != nil {
			return body, err
		}
	}
	rest, err := io.ReadAll(r)
	return append(body, rest...), err
}
