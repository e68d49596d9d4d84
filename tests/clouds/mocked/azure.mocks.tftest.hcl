# The provider checks the form of every id.
mock_provider "azurerm" {
  mock_resource "azurerm_subnet" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hpc/providers/Microsoft.Network/virtualNetworks/a/subnets/a" }
  }
  mock_resource "azurerm_public_ip" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hpc/providers/Microsoft.Network/publicIPAddresses/a", ip_address = "10.8.0.5" }
  }
  mock_resource "azurerm_nat_gateway" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hpc/providers/Microsoft.Network/natGateways/a" }
  }
  mock_resource "azurerm_application_security_group" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hpc/providers/Microsoft.Network/applicationSecurityGroups/a" }
  }
  mock_resource "azurerm_network_security_group" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hpc/providers/Microsoft.Network/networkSecurityGroups/a" }
  }
  mock_resource "azurerm_network_interface" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hpc/providers/Microsoft.Network/networkInterfaces/a", private_ip_address = "10.8.0.5" }
  }
  mock_resource "azurerm_linux_virtual_machine" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hpc/providers/Microsoft.Compute/virtualMachines/a" }
  }
  mock_resource "azurerm_managed_disk" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hpc/providers/Microsoft.Compute/disks/a" }
  }
  mock_resource "azurerm_resource_group" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hpc" }
  }
  mock_resource "azurerm_user_assigned_identity" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hpc/providers/Microsoft.ManagedIdentity/userAssignedIdentities/a", principal_id = "00000000-0000-0000-0000-000000000000" }
  }
  mock_data "azurerm_subnet" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hpc/providers/Microsoft.Network/virtualNetworks/a/subnets/a" }
  }
  mock_data "azurerm_managed_disk" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hpc/providers/Microsoft.Compute/disks/a" }
  }
  mock_data "azurerm_platform_image" {
    defaults = { version = "0.20261201.1" }
  }
}
