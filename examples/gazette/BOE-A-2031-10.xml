<?xml version="1.0" encoding="UTF-8"?>
<documento fecha_actualizacion="20310115080000">
  <metadatos>
    <identificador>BOE-A-2031-10</identificador>
    <titulo>Orden FYC/3/2031, de 13 de enero, por la que se fija el horario de visita de los faros.</titulo>
    <diario codigo="BOE">Boletín Oficial del Estado</diario>
    <seccion>1</seccion>
    <departamento>Ministerio de Faros y Caminos</departamento>
    <rango>Orden</rango>
    <fecha_publicacion>20310115</fecha_publicacion>
  </metadatos>
  <analisis>
    <materias><materia>Faros</materia></materias>
  </analisis>
  <texto>
    <p class="parrafo">Los faros podrán visitarse de martes a domingo, salvo con mar gruesa.</p>
    <p class="parrafo_2">Madrid, 13 de enero de 2031.–El Ministro de Faros y Caminos, Tomás Ibáñez Roldán.</p>
  </texto>
</documento>
