package web

func (s *site) routeCatalog() {}
