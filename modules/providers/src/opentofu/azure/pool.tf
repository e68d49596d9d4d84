locals {
  launches = {}
}
