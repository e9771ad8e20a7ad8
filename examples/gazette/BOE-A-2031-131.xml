<?xml version="1.0" encoding="UTF-8"?>
<documento fecha_actualizacion="20310320080000">
  <metadatos>
    <identificador>BOE-A-2031-131</identificador>
    <titulo>Orden FYC/40/2031, de 18 de marzo, por la que se nombra torrera del faro de Punta Gaviota a doña Eva Sol Rey.</titulo>
    <diario codigo="BOE">Boletín Oficial del Estado</diario>
    <seccion>2</seccion>
    <subseccion>A</subseccion>
    <departamento>Ministerio de Faros y Caminos</departamento>
    <rango>Orden</rango>
    <fecha_publicacion>20310320</fecha_publicacion>
  </metadatos>
  <analisis/>
  <texto>
    <p class="parrafo">Se nombra torrera a doña Eva Sol Rey, con efectos de 1 de abril.</p>
    <p class="parrafo_2">Madrid, 18 de marzo de 2031.–El Ministro de Faros y Caminos, P. D. (Orden FYC/1/2030, de 9 de enero), el Subsecretario, Iván Rus Peña.</p>
  </texto>
</documento>
