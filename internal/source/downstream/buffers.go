package downstream

import (
	"io"
	"sync"
	"weak"
)

const (
	// smallBody is the size of the buffer that most replies fit into.
	smallBody = 8 << 10
	// largeBody is the size from which any other is worth using again.
	largeBody = 64 << 10
)

// bufferPool offers the buffers of bodies for further replies. It keeps a large one only
// until the next collection: a [sync.Pool] would keep one alive for each processor, and the
// heap grows to twice what is alive.
type bufferPool struct {
	small   sync.Pool // of *[]byte
	mu      sync.Mutex
	buffers []weak.Pointer[[]byte]
}

// take returns a buffer with room for size bytes, and not far more than was reserved for them.
func (s *bufferPool) take(size int) *[]byte {
	if size <= smallBody {
		if buffer, ok := s.small.Get().(*[]byte); ok {
			return buffer
		}
		size = smallBody
	}
	for size >= largeBody {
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
	switch {
	case buffer == nil:
	case cap(*buffer) == smallBody:
		s.small.Put(buffer)
	case cap(*buffer) >= largeBody:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.buffers = append(s.buffers, weak.Make(buffer))
	}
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
